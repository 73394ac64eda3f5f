use cohortree_core::Result;
use cohortree_core::distance::{Pairs, Source, condensed};
use proptest::prelude::*;
use proptest::sample::select;

use crate::tables::{Table, any_metric, is_huge, length_metric, tame, unit, wild};
use crate::{close, context, seeded};

fn distances(table: &Table, metric: &str) -> Result<Vec<f64>> {
    let (context, mut matrix) = (context(), vec![f64::NAN; condensed::len(table.count())]);
    let pairs = Pairs::new(context.level(), table.rows(), &table.measure(metric))?;
    Source::computed(context.level(), pairs).fill(&context, &mut matrix).map(|()| matrix)
}

fn follow_the_formula(found: &[f64], unit: f64, table: &Table, metric: &str) -> bool {
    let pairs = (0..table.count()).flat_map(|a| (a + 1..table.count()).map(move |b| (a, b)));
    pairs.zip(found).all(|((a, b), found)| close(found / unit, table.distance(metric, a, b)))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn lengths_are_right_in_any_unit(table in tame(), metric in length_metric(), unit in unit()) {
        match distances(&table.map(|value| value * unit), metric) {
            Ok(found) => prop_assert!(follow_the_formula(&found, unit, &table, metric)),
            Err(error) => prop_assert!(is_huge(unit), "{error}"),
        }
    }

    #[test]
    fn lengths_are_right_far_from_zero(
        table in tame(), metric in length_metric(), offset in select(vec![1e9, -1e12]),
    ) {
        let found = distances(&table.map(|value| value + offset), metric)?;
        prop_assert!(follow_the_formula(&found, 1.0, &table, metric));
    }

    #[test]
    fn shares_are_right_in_any_unit(
        table in tame(), metric in select(vec!["canberra", "braycurtis", "hamming"]), unit in unit(),
    ) {
        let table = table.map(f64::abs);
        match distances(&table.map(|value| value * unit), metric) {
            Ok(found) => prop_assert!(follow_the_formula(&found, 1.0, &table, metric)),
            Err(error) => prop_assert!(is_huge(unit) && metric == "braycurtis", "{error}"),
        }
    }

    #[test]
    fn any_table_gives_distances_or_an_error(table in wild(), metric in any_metric()) {
        let found = distances(&table, metric).unwrap_or_default();
        prop_assert!(found.iter().all(|distance| (0.0..=f64::MAX).contains(distance)));
    }
}
