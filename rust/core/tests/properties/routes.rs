//! Every algorithm that builds a tree, forced in turn.

use cohortree_core::hierarchy::{Dendrogram, Linkage, Method, Route, link_rows};
use proptest::prelude::*;

use crate::tables::{Table, long};
use crate::trees::{defined_height, is_tree};
use crate::{close, context, seeded};

/// Methods, each with a metric, that the route must take on a long table.
fn work_of(route: Route) -> Vec<(Method, &'static str)> {
    use Method::{Average, Centroid, Complete, Diana, Median, Single, Ward, Weighted};
    let on = |metric, methods: &[Method]| methods.iter().map(|&it| (it, metric)).collect();
    match route {
        Route::WardCenters => on("euclidean", &[Ward]),
        Route::Centroids => on("euclidean", &[Centroid, Median]),
        Route::Boxes => on("euclidean", &[Single]),
        Route::MeanSquares => on("sqeuclidean", &[Average, Weighted]),
        Route::Prim | Route::StoredLists | Route::Lists => {
            vec![(Single, "euclidean"), (Single, "cityblock")]
        }
        Route::Stages => {
            let bounded =
                [on("euclidean", &[Average, Complete, Weighted]), on("sqeuclidean", &[Complete])];
            [bounded.concat(), on("euclidean", &[Ward]), on("cityblock", &[Complete, Weighted])]
                .concat()
        }
        Route::Diana => on("cityblock", &[Diana]),
        Route::Stepwise => on("euclidean", &[Single, Complete, Average, Centroid, Median, Ward]),
    }
}

fn link(
    table: &Table,
    (method, metric): (Method, &str),
    route: Option<Route>,
) -> Option<Dendrogram> {
    let weights = table.weights.as_deref();
    let linkage = Linkage { method, weights, seed: 0, squared: false, spss_ties: false, route };
    link_rows(&context(), table.rows(), &table.measure(metric), linkage).ok()
}

/// Replays the merges by Lance and Williams's updates: each must be of a closest pair, at its cost.
fn merges_closest_pairs(
    table: &Table,
    (method, metric): (Method, &str),
    tree: &Dendrogram,
) -> bool {
    let (rows, nodes) = (table.count(), 2 * table.count() - 1);
    let power =
        if matches!(method, Method::Ward | Method::Centroid | Method::Median) { 2 } else { 1 };
    let mut sizes: Vec<f64> = (0..rows).map(|row| table.weight(row)).collect();
    let mut costs = vec![vec![0.0; nodes]; nodes];
    for (a, b) in (0..rows).flat_map(|a| (0..rows).map(move |b| (a, b))) {
        let ward = 2.0 * sizes[a] * sizes[b] / (sizes[a] + sizes[b]);
        let factor = if method == Method::Ward { ward } else { 1.0 };
        costs[a][b] = factor * table.distance(metric, a, b).powi(power);
    }
    let mut live = Vec::from_iter(0..rows);
    tree.children.iter().zip(&tree.heights).all(|(pair, height)| {
        let [a, b] = pair.map(|node| node as usize);
        let others = |&x: &usize| live.iter().filter(move |&&y| y > x).map(move |&y| (x, y));
        let least = live.iter().flat_map(others).map(|(x, y)| costs[x][y]).fold(f64::MAX, f64::min);
        let (cost, new, m, n) = (costs[a][b], sizes.len(), sizes[a], sizes[b]);
        live.retain(|&node| node != a && node != b);
        for &c in &live {
            let (x, y, k) = (costs[a][c], costs[b][c], sizes[c]);
            costs[new][c] = match method {
                Method::Single => x.min(y),
                Method::Complete => x.max(y),
                Method::Average => (m * x + n * y) / (m + n),
                Method::Weighted => (x + y) / 2.0,
                Method::Centroid => (m * x + n * y - m * n * cost / (m + n)) / (m + n),
                Method::Median => (x + y) / 2.0 - cost / 4.0,
                _ => ((m + k) * x + (n + k) * y - k * cost) / (m + n + k),
            };
            costs[c][new] = costs[new][c];
        }
        live.push(new);
        sizes.push(m + n);
        close(cost, least) && close(cost, height.powi(power))
    })
}

fn has_diameters_as_heights(table: &Table, metric: &str, tree: &Dendrogram) -> bool {
    let layout = &tree.layout;
    let rows = |node: u32| {
        &layout.order[layout.starts[node as usize] as usize..]
            [..layout.sizes[node as usize] as usize]
    };
    tree.children.iter().zip(&tree.heights).all(|(pair, &height)| {
        defined_height(table, metric, Method::Diana, pair.map(rows))
            .is_some_and(|it| close(it, height))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..seeded() })]

    #[test]
    fn every_route_gives_an_exact_tree(table in long(90..130)) {
        let routes = Route::ALL.into_iter().filter(|&it| it != Route::Boxes || table.columns <= 5);
        for route in routes {
            for work in work_of(route) {
                let tree = link(&table, work, Some(route)).expect("the route takes its work");
                prop_assert_eq!(tree.route, Some(route));
                prop_assert!(is_tree(&tree, table.count(), work.0));
                let is_exact = match route {
                    Route::Diana => has_diameters_as_heights(&table, work.1, &tree),
                    _ => merges_closest_pairs(&table, work, &tree),
                };
                prop_assert!(is_exact, "{route:?} on {}", work.1);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, ..seeded() })]

    /// These are long enough for an index of the second stage's groups.
    #[test]
    fn bounds_on_groups_give_an_exact_tree(table in long(380..420)) {
        for work in work_of(Route::Stages).into_iter().filter(|work| work.1 != "cityblock") {
            let tree = link(&table, work, Some(Route::Stages)).expect("the route takes its work");
            prop_assert!(merges_closest_pairs(&table, work, &tree), "{work:?}");
        }
    }
}

#[test]
fn the_route_follows_the_size_of_the_table() {
    let route = |rows: usize, columns: usize, work| {
        let values = (0..rows * columns).map(|at| (at as f64 * 0.7).sin()).collect();
        let table = Table { values, columns, weights: None, column_weights: None };
        link(&table, work, None).and_then(|tree| tree.route).unwrap()
    };
    assert_eq!(route(30, 3, (Method::Ward, "euclidean")), Route::Stepwise);
    assert_eq!(route(300, 3, (Method::Ward, "euclidean")), Route::WardCenters);
    assert_eq!(route(300, 3, (Method::Median, "euclidean")), Route::Centroids);
    assert_eq!(route(300, 3, (Method::Single, "euclidean")), Route::Boxes);
    assert_eq!(route(300, 6, (Method::Single, "euclidean")), Route::Prim);
    assert_eq!(route(800, 6, (Method::Single, "euclidean")), Route::Lists);
    assert_eq!(route(800, 201, (Method::Single, "euclidean")), Route::StoredLists);
    assert_eq!(route(1100, 3, (Method::Average, "cosine")), Route::MeanSquares);
    assert_eq!(route(1100, 3, (Method::Complete, "cityblock")), Route::Stages);
}

#[test]
fn a_route_refuses_a_method_that_it_cannot_run() {
    let table =
        Table { values: vec![0.0, 1.0, 3.0], columns: 1, weights: None, column_weights: None };
    assert!(link(&table, (Method::Ward, "euclidean"), Some(Route::Prim)).is_none());
}
