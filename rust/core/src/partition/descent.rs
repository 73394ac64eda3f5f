//! From starting centers to a local optimum: Lloyd's passes, and then Hartigan's single moves.

use fearless_simd::dispatch;

use super::assignment::Assignment;
use super::filter::coarsen;
use super::points::{Centers, Points};
use crate::runtime::Context;
use crate::{Error, Result};

/// When to stop.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most passes over the rows.
    pub passes: usize,
    /// Stop once no center moves farther than this share of the least distance between the
    /// starting centers.
    pub tolerance: f64,
    /// Whether to go on to moves of single points. Identical rows must have been collapsed.
    pub single_moves: bool,
}

/// Where a descent ended. Every cluster has a point.
#[derive(Clone, Default)]
pub struct Optimum {
    pub labels: Vec<u32>,
    pub centers: Centers,
    /// How far each center moved in each of the passes that moved all centers at once.
    pub history: Vec<f64>,
    pub passes: usize,
    pub converged: bool,
}

/// A rule for giving points to centers, and for placing a center among its points.
pub trait Steps {
    /// Gives each point to its nearest center, and returns how many moved.
    fn reassign(&mut self, context: &Context, centers: &Centers) -> Result<usize>;
    fn is_empty(&self, cluster: usize) -> bool;
    fn recenter(&mut self, context: &Context, centers: &mut Centers) -> Result<()>;
    fn labels(&self) -> Vec<u32>;
}

impl Steps for Assignment<'_> {
    fn reassign(&mut self, context: &Context, centers: &Centers) -> Result<usize> {
        self.reassign(context, centers)
    }

    fn is_empty(&self, cluster: usize) -> bool {
        self.sums.count(cluster) == 0
    }

    fn recenter(&mut self, _: &Context, centers: &mut Centers) -> Result<()> {
        (0..centers.count()).for_each(|cluster| self.sums.write_mean(cluster, centers));
        Ok(())
    }

    fn labels(&self) -> Vec<u32> {
        self.labels()
    }
}

/// k-means from these centers.
pub fn descend(
    context: &Context,
    points: Points,
    start: Centers,
    limits: Limits,
) -> Result<Optimum> {
    let coarse = match points.coarse {
        Some(shared) => shared,
        None => &coarsen(context, points, &start)?,
    };
    let mut assignment = Assignment::new(points, coarse, &start);
    let mut end = alternate(context, points, &mut assignment, start, limits)?;
    if limits.single_moves && limits.tolerance == 0.0 && end.converged {
        while assignment.move_singly(context, &mut end.centers)? > 0 {
            end.passes += 1;
            if end.passes >= limits.passes {
                fill(context, points, &mut assignment, &mut end.centers)?;
                end.converged = false;
                break;
            }
        }
    }
    Ok(Optimum { labels: assignment.labels(), ..end })
}

/// Takes the two steps in turn, ending on an assignment. The labels are left with `steps`.
pub fn alternate(
    context: &Context,
    points: Points,
    steps: &mut impl Steps,
    mut centers: Centers,
    limits: Limits,
) -> Result<Optimum> {
    let mut enough = 0.0;
    if limits.tolerance > 0.0 {
        enough = limits.tolerance * centers.closest_pair().1.sqrt();
    }
    let (k, mut history, mut passes, mut converged) = (centers.count(), Vec::new(), 0, false);
    let mut before = centers.clone();
    fill(context, points, steps, &mut centers)?;
    while passes < limits.passes && !converged {
        steps.recenter(context, &mut centers)?;
        history.extend((0..k).map(|center| centers.square(center, &before, center).sqrt()));
        let farthest = history[passes * k..].iter().copied().fold(0.0, f64::max);
        before.clone_from(&centers);
        passes += 1;
        let moved = if farthest > 0.0 { fill(context, points, steps, &mut centers)? } else { 0 };
        converged = farthest <= enough || (moved == 0 && passes == limits.passes);
    }
    Ok(Optimum { labels: Vec::new(), centers, history, passes, converged })
}

/// Assigns the points. A center that gets none moves to the point that is farthest from its own.
fn fill(
    context: &Context,
    points: Points,
    steps: &mut impl Steps,
    centers: &mut Centers,
) -> Result<usize> {
    let mut moved = steps.reassign(context, centers)?;
    while let Some(empty) = (0..centers.count()).find(|&cluster| steps.is_empty(cluster)) {
        let (mut farthest, mut most) = (0, 0.0);
        dispatch!(context.level(), simd => for (point, label) in steps.labels().into_iter().enumerate() {
            let square = points.square(simd, point, centers.vectors(label as usize));
            if square > most || (square == most && points.get(point) < points.get(farthest)) {
                (farthest, most) = (point, square);
            }
        });
        if most == 0.0 {
            let filled = (0..centers.count()).filter(|&cluster| !steps.is_empty(cluster));
            return Err(too_few_rows(filled.count(), centers.count()));
        }
        centers.get_mut(empty).copy_from_slice(points.get(farthest));
        moved += steps.reassign(context, centers)?;
    }
    Ok(moved)
}

pub fn too_few_rows(distinct: usize, k: usize) -> Error {
    let rows = if distinct == 1 {
        "is only 1 distinct row"
    } else {
        &format!("are only {distinct} distinct rows")
    };
    Error::Input(format!("Cannot form {k} clusters: there {rows}."))
}
