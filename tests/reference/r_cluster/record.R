# Simulates a table, and records what R's cluster package makes of it.
# Run from this folder: Rscript record.R
library(cluster)
set.seed(20)
n <- 24
sizes <- c("small", "medium", "large", "huge")
people <- data.frame(
  x = round(rnorm(n, rep(c(0, 3, 6), length.out = n)), 4),
  y = round(rexp(n, 0.1), 4),
  z = round(runif(n, -5, 0), 4),
  age = round(runif(n, 20, 80), 2),
  size = sample(sizes, n, TRUE),
  region = sample(c("north", "south", "east"), n, TRUE),
  smokes = rbinom(n, 1, 0.5),
  rare = rbinom(n, 1, 0.25)
)
for (name in c("age", "size", "region", "smokes", "rare")) people[sample(n, 3), name] <- NA
write.csv(people, "simulated.csv", row.names = FALSE, na = "", quote = FALSE)

people$size <- ordered(people$size, sizes)
people$region <- factor(people$region)
numbers <- people[c("x", "y", "z")]
types <- list(symm = "smokes", asymm = "rare")
gower <- daisy(people, "gower", type = types)
trees <- list(
  flexible = agnes(numbers, method = "flexible", par.method = 0.625),
  flexible_positive = agnes(numbers, method = "flexible", par.method = 0.4),
  flexible_gower = agnes(gower, method = "flexible", par.method = 0.625),
  average_gower = agnes(gower),
  ward_standardized = agnes(numbers, method = "ward", stand = TRUE),
  diana = diana(numbers),
  diana_manhattan = diana(numbers, metric = "manhattan"),
  diana_gower = diana(gower)
)
pairs <- c(
  list(
    gower = gower,
    gower_weighted = daisy(people, "gower", type = types, weights = 1:8),
    euclidean_gaps = dist(people[c("x", "y", "age")]),
    manhattan_gaps = dist(people[c("x", "y", "age")], "manhattan")
  ),
  lapply(trees, function(tree) cophenetic(as.hclust(tree)))
)
write.csv(signif(sapply(pairs, as.vector), 12), "pairs.csv", row.names = FALSE, quote = FALSE)
coefficients <- lapply(trees, function(tree) c(tree$ac, tree$dc))
versions <- list(r = as.character(getRversion()), cluster = packageDescription("cluster")$Version)
write.csv(data.frame(versions, coefficients), "coefficients.csv", row.names = FALSE, quote = FALSE)
