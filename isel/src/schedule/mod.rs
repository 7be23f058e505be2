//! Reorders the instructions of each block before registers are allocated.
//!
//! Where the pressure costs occupancy, `sink` first moves values down to their uses. Then `hoist` starts loads early
//! and interleaves chains of arithmetic, as far as the registers allow that are free at that occupancy.

mod effects;
mod graph;
mod hoist;
mod sink;

use crate::machine::{Function, Inst};
use alloc::vec::Vec;
use core::ops::Range;
use graph::Graph;
use ptx2amd_isa::Target;

const NONE: u32 = u32::MAX;
/// Indices of the two files.
const SCALAR: usize = 0;
const VECTOR: usize = 1;
/// The SGPRs that never cost occupancy, less some for the gaps between tuples.
const FREE_SGPRS: u32 = 72;

/// The buffers of scheduling, reusable for one function after another.
#[derive(Default)]
pub struct Scheduler {
    graph: Graph,
    sinker: sink::Sinker,
    hoister: hoist::Hoister,
    /// The positions of a region's instructions, in their new order.
    order: Vec<u32>,
    moved: Vec<Inst>,
}

/// Tuples leave gaps, so not every register can be filled.
fn fillable(registers: u32) -> u32 {
    registers.saturating_sub(4 + registers / 16)
}

impl Scheduler {
    /// `vgprs` and `sgprs` are the most that the function may use.
    pub fn run(&mut self, func: &mut Function, target: Target, vgprs: u32, sgprs: u32) {
        let at_occupancy = |waves| target.vgprs_for_occupancy(waves).min(vgprs).min(target.addressable_vgprs());
        let (everything, free_vgprs) = (0..func.insts.len(), at_occupancy(target.max_waves_per_simd()));
        self.graph.build(func, target);
        let mut peak = self.graph.peak(everything.clone());
        if peak > free_vgprs && self.sink(func, free_vgprs) {
            self.graph.build(func, target);
            peak = self.graph.peak(everything);
        }
        let vgprs = at_occupancy(target.occupancy_for_vgprs(peak + peak / 32));
        let budget = [FREE_SGPRS.min(fillable(sgprs)), fillable(vgprs)];
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index].clone();
            self.hoister.run(&mut self.graph, region.clone(), budget, &mut self.order);
            self.reorder(func, region);
        }
    }

    /// Gives whether anything has moved.
    fn sink(&mut self, func: &mut Function, free_vgprs: u32) -> bool {
        let mut has_moved = false;
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index].clone();
            if self.graph.peak(region.clone()) > free_vgprs
                && self.sinker.run(&self.graph, region.clone(), &mut self.order)
            {
                self.reorder(func, region);
                has_moved = true;
            }
        }
        has_moved
    }

    fn reorder(&mut self, func: &mut Function, region: Range<usize>) {
        let moves = |index: &usize| self.order[*index] as usize != region.start + index;
        let (Some(first), Some(last)) = ((0..region.len()).find(moves), (0..region.len()).rfind(moves)) else { return };
        self.moved.clear();
        self.moved.extend(self.order[first..=last].iter().map(|&position| func.insts[position as usize]));
        func.insts[region][first..=last].copy_from_slice(&self.moved);
    }
}

/// Makes a buffer hold `len` copies of `value`.
fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    buffer.resize(len, value);
}
