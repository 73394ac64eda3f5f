//! Matrices of the distances between points, or between groups of them.

use fearless_simd::dispatch;

use crate::distance::{Member, Pool, Source, condensed};
use crate::runtime::{Context, Doubles, check_memory};
use crate::{Error, Result};

/// How many groups of a given matrix are pooled between two additions to the result.
const GROUPS_PER_BATCH: usize = 64;

const PURPOSE: &str = "This method's matrix of distances";

/// Refuses a matrix of this many clusters if it would not fit.
pub fn check_matrix_fits(clusters: usize) -> Result<()> {
    let bytes = condensed::len(clusters) as f64 * size_of::<f64>() as f64;
    check_memory(bytes, PURPOSE).map_err(with_advice)
}

pub fn matrix_of_zeros(len: usize) -> Result<Doubles> {
    Doubles::zeros(len, PURPOSE).map_err(with_advice)
}

fn with_advice(error: Error) -> Error {
    Error::TooLarge(format!(
        "{error} Single linkage needs none, nor do Ward, centroid and median on Euclidean distance, \
         nor average on cosine."
    ))
}

pub fn stored(context: &Context, source: &Source) -> Result<Doubles> {
    let mut matrix = matrix_of_zeros(condensed::len(source.count()))?;
    source.fill(context, &mut matrix).map(|()| matrix)
}

/// Runs `work` on a matrix of the source's points `order[0]`, `order[1]` and so on.
pub fn with_matrix<T>(
    context: &Context,
    source: &Source,
    order: &[u32],
    work: impl FnOnce(&Source) -> Result<T>,
) -> Result<T> {
    if source.is_given() && order.is_sorted() {
        return work(source);
    }
    let matrix = context.phase(0.0..0.3, || {
        if order.is_sorted() {
            return stored(context, source);
        }
        let Some(moved) = source.reordered(order) else {
            let alone: Vec<[Member; 1]> = order.iter().map(|&point| [(point, 1.0)]).collect();
            return pool_given(context, source, Pool::Largest, &alone);
        };
        stored(context, &moved).map_err(|error| error.renumbered(|at| order[at] as usize))
    })?;
    context.phase(0.3..1.0, || work(&Source::given(context.level(), &matrix)?))
}

/// The matrix of groups that divide a given matrix's points among them.
///
/// It is read along its rows, which hold each point's later points only. So a pair of groups gets
/// one part from each side.
pub fn pool_given(
    context: &Context,
    source: &Source,
    pool: Pool,
    groups: &[impl AsRef<[Member]> + Sync],
) -> Result<Doubles> {
    let (count, points) = (groups.len(), source.count());
    let (mut homes, mut shares) = (vec![0; points], vec![0.0; points]);
    for (members, group) in groups.iter().zip(0u32..) {
        for &(point, share) in members.as_ref() {
            (homes[point as usize], shares[point as usize]) = (group, share);
        }
    }
    let add_all = |pooled: &mut [f64], distances: &[f64], share: f64| {
        dispatch!(context.level(), _ => for (pooled, &distance) in pooled.iter_mut().zip(distances) {
            *pooled = pool.add(*pooled, distance, share);
        })
    };
    let mut matrix = matrix_of_zeros(condensed::len(count))?;
    let mut rows = condensed::rows_mut(&mut matrix, count);
    let mut parts = vec![0.0; GROUPS_PER_BATCH.min(count) * count];
    for start in (0..count).step_by(GROUPS_PER_BATCH) {
        let batch = start..count.min(start + GROUPS_PER_BATCH);
        let parts = &mut parts[..batch.len() * count];
        context.try_chunks(parts, 8 * count, |offset, parts| {
            let (mut sums, mut buffer) = (vec![0.0; points], Vec::new());
            for (part, members) in
                parts.chunks_exact_mut(count).zip(&groups[start + offset / count..])
            {
                let mut least = points;
                for &(point, share) in members.as_ref() {
                    let point = point as usize;
                    least = least.min(point + 1);
                    source.visit_later(
                        context,
                        point..point + 1,
                        &mut buffer,
                        |_, first, distances| {
                            add_all(&mut sums[first..], distances, share);
                        },
                    )?;
                }
                part.fill(0.0);
                for (sum, (&home, &share)) in
                    sums.iter_mut().zip(homes.iter().zip(&shares)).skip(least)
                {
                    part[home as usize] = pool.add(part[home as usize], std::mem::take(sum), share);
                }
            }
            Ok(())
        })?;
        context.for_chunks(&mut rows[..batch.end], 64, |first_row, lines| {
            for (line, row) in lines.iter_mut().zip(first_row..) {
                for other in batch.start.max(row + 1)..batch.end {
                    let cell = &mut line[other - row - 1];
                    *cell = pool.add(*cell, parts[(other - start) * count + row], 1.0);
                }
                if batch.contains(&row) {
                    add_all(line, &parts[(row - start) * count..][row + 1..count], 1.0);
                }
            }
        })?;
        context.set_progress(batch.end as f64 / count as f64);
    }
    Ok(matrix)
}
