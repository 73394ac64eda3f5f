# Prints what R's survey package gives for a table of coded people. record.py runs it.
#
#     Rscript record.R PEOPLE.csv LONELY_PSU_RULE

suppressMessages(library(survey))
arguments <- commandArgs(trailingOnly = TRUE)
options(survey.lonely.psu = arguments[2])
people <- read.csv(arguments[1], na.strings = "")
people <- people[!is.na(people$weight) & people$weight > 0, ]
factors <- sub("^is_", "", grep("^is_", names(people), value = TRUE))
everybody <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = people)
design <- subset(everybody, analyzed == 1)

cat("table,factor,group,name,value\n")
show <- function(table, factor, group, ...) {
  values <- c(...)
  cat(sprintf("%s,%s,%s,%s,%.12g\n", table, factor, group, names(values), values), sep = "")
}
mean_of <- function(part) {
  found <- svymean(~y, part)
  c(prevalence = unname(coef(found)), se = as.numeric(SE(found)))
}
test_of <- function(formula, part) {
  found <- svychisq(formula, part, statistic = "F")
  c(chi2 = as.numeric(found$statistic), p = as.numeric(found$p.value))
}
ratio_of <- function(name, estimate, error, df) {
  limits <- exp(estimate + c(0, -1, 1) * qt(0.975, df) * error)
  setNames(limits, paste0(name, c("", "_lower", "_upper")))
}
ratios_of <- function(formula, part, term, df) {
  one <- function(name, family) {
    fit <- svyglm(formula, part, family = family, control = glm.control(1e-14, 100))
    ratio_of(name, coef(fit)[[term]], SE(fit)[[term]], df)
  }
  c(one("prevalence_ratio", quasipoisson()), one("odds_ratio", quasibinomial()))
}

for (name in unique(design$variables$level)) {
  part <- update(design, y = as.numeric(level == name))
  limits <- confint(svyciprop(~y, part, method = "xlogit", df = degf(design)))
  show("groups", "", name, setNames(mean_of(part), c("share", "se")), lower = limits[1], upper = limits[2])
}

for (name in factors) {
  design$variables$y <- design$variables[[paste0("is_", name)]]
  show("table1", name, "", mean_of(design), test_of(~ y + level, design))
  for (one in unique(design$variables$level)) {
    show("table1", name, one, mean_of(subset(design, level == one)))
  }
  for (one in unique(design$variables$cluster)) {
    part <- update(design, inside = cluster == one)
    show("profiles", name, one, mean_of(subset(part, inside)), test_of(~ y + inside, part))
  }
  pair <- update(subset(design, level %in% c("daily", "never")), daily = as.numeric(level == "daily"))
  show("contrasts", name, "never", ratios_of(y ~ daily, pair, "daily", degf(pair)), test_of(~ y + daily, pair))
  known <- update(subset(design, !is.na(age)), level = relevel(factor(level), "never"))
  show("adjusted", name, "daily", ratios_of(y ~ level + age + sex, known, "leveldaily", degf(known)))
}

design$variables[c("u", "v", "w")] <- design$variables[paste0("is_", factors[1:3])]
means <- svymean(~ u + v + w + uv + uvw, update(design, uv = u * v, uvw = u * v * w))
logs <- svycontrast(means, list(quote(log(uv / (u * v))), quote(log(uvw / (u * v * w)))))
for (size in 2:3) {
  found <- ratio_of("ratio", coef(logs)[[size - 1]], SE(logs)[[size - 1]], degf(design))
  show("combinations", paste(factors[1:size], collapse = " + "), "", found)
}
