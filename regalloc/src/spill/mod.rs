//! Lowers the pressure on one file by giving some strands a home outside it.
//!
//! A *spilled* strand crosses block boundaries in its home: a slot, or nowhere if it is a constant. Within a block it
//! stays in a register from one use to the next, unless it is *cut* there. Whole strands are spilled, so the copies
//! that coalescing removed do not come back as moves between slots. `choose` decides, and `rewrite` changes the code.
//!
//! A few long lives in each of many tuples can block the file although the pressure is low. Such dwords are made
//! *loose*: they live on their own, and are copied to or from a tuple wherever an instruction needs one.

mod choose;
mod rewrite;

use crate::colour::{Analysis, Colourer};
use crate::file::{File, hidden_source, is_constant};
use crate::scan::NONE;
use crate::taken::{Taken, stretches};
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use ptx2amd_isel::machine::{Function, Inst, Opcode, Operand};

/// A tuple that lives no longer than this is never taken apart.
const SHORT_TUPLE: u32 = 32;

/// How much room to make.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The registers to leave free, so that tuples find a place.
    pub slack: u32,
    /// Tuples whose dwords are live for at most so many quarters of the time are made loose.
    pub loose_quarters: u64,
}

/// A read or write of a strand.
#[derive(Clone, Copy)]
struct Event {
    strand: u32,
    point: u32,
    is_write: bool,
    /// The strand's next event.
    next: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Unwritten,
    /// The source and the literal of the copies that write it.
    Constant(Operand, u32),
    Computed,
}

#[derive(Clone, Copy)]
struct Strand {
    contents: Contents,
    first_event: u32,
    last_event: u32,
    events: u32,
    /// The last block that writes it.
    writing_block: u32,
    /// The stores and loads that spilling it adds, weighted by the depth of their loops.
    cost: f32,
    /// The points at which it is live.
    area: u32,
}

#[derive(Default)]
pub struct Spiller {
    analysis: Analysis,
    /// The strand of each dword.
    strand_of: Vec<u32>,
    /// By dword.
    pub loose: Vec<bool>,
    strands: Vec<Strand>,
    events: Vec<Event>,
    /// The start, end and strand of every stretch, in order.
    stretches: Vec<(u32, u32, u32)>,
    fixed: Taken,
    chooser: choose::Chooser,
    /// By strand.
    slots: Vec<u32>,
    /// The end of the life in each slot, and the slot.
    occupied_slots: BinaryHeap<Reverse<(u32, u32)>>,
    rewriter: rewrite::Rewriter,
}

#[derive(Clone, Copy, Default)]
pub struct Spills {
    pub strands: u32,
    pub slots: u32,
}

/// How often a block is taken to run.
fn frequency(loop_depth: u16) -> f32 {
    (1u32 << (3 * loop_depth.min(8))) as f32
}

/// The virtual dwords of `file` in an operand.
fn dwords(operand: Operand, file: &File) -> core::ops::Range<usize> {
    let first = operand.number() as usize;
    if operand.kind() == file.kind { first..first + operand.width() } else { 0..0 }
}

impl Spiller {
    /// Gathers what every later `spill` of this function needs.
    pub fn prepare(&mut self, func: &Function, file: &File, failed: &mut Colourer) {
        failed.hand_over(func, file, &mut self.analysis);
        let count = file.virtual_count(func);
        self.strand_of.clear();
        self.strand_of.extend((0..count).map(|dword| self.analysis.webs.strand(dword)));
        let (contents, first_event, last_event, writing_block) = (Contents::Unwritten, NONE, NONE, NONE);
        let unseen = Strand { contents, first_event, last_event, events: 0, writing_block, cost: 0.0, area: 0 };
        crate::refill(&mut self.strands, count as usize, unseen);
        self.events.clear();
        for (block, index) in func.blocks.iter().zip(0..) {
            for (inst, point) in func.insts[block.insts.range()].iter().zip(self.analysis.graph.entry(index) + 1..) {
                if !self.does_nothing(inst, file) {
                    self.add_events(inst, file, index, point, frequency(block.loop_depth));
                }
            }
        }
        self.stretches.clear();
        for strand in 0..count {
            for (start, end) in stretches(self.analysis.webs.lives.of(strand)) {
                self.stretches.push((start, end, strand));
                self.strands[strand as usize].area += end - start;
            }
        }
        tiny_sort::stable::sort(&mut self.stretches);
        self.fixed.reset(&self.analysis.scan, file, self.analysis.graph.points());
    }

    /// The dwords of the widest tuple.
    pub fn widest(&self) -> u32 {
        self.analysis.webs.webs.iter().map(|web| web.width).max().unwrap_or(0).into()
    }

    /// Whether an instruction leaves every strand as it is.
    fn does_nothing(&self, inst: &Inst, file: &File) -> bool {
        let strands = |operand| &self.strand_of[dwords(operand, file)];
        match inst.opcode {
            Opcode::Undefined => true,
            Opcode::Copy => !strands(inst.dst[0]).is_empty() && strands(inst.dst[0]) == strands(inst.src[0]),
            _ => false,
        }
    }

    fn add_events(&mut self, inst: &Inst, file: &File, block: u32, point: u32, frequency: f32) {
        let sources = inst.src.into_iter().chain([hidden_source(inst, file.target)]).map(|source| (source, false));
        for (operand, is_write) in sources.chain(inst.dst.map(|dst| (dst, true))) {
            for &number in &self.strand_of[dwords(operand, file)] {
                let (strand, index) = (&mut self.strands[number as usize], self.events.len() as u32);
                let previous = self.events.get_mut(strand.last_event as usize).map(|previous| {
                    previous.next = index;
                    previous.point
                });
                let is_first_in_block = previous.is_none_or(|previous| previous < self.analysis.graph.entry(block));
                let adds_access = if is_write {
                    core::mem::replace(&mut strand.writing_block, block) != block
                } else {
                    is_first_in_block
                };
                strand.cost += if adds_access { frequency } else { 0.0 };
                if is_write {
                    let is_constant = inst.opcode == Opcode::Copy && operand.width() == 1 && is_constant(inst.src[0]);
                    let constant = Contents::Constant(inst.src[0], inst.literal);
                    let agrees = is_constant && [Contents::Unwritten, constant].contains(&strand.contents);
                    strand.contents = if agrees { constant } else { Contents::Computed };
                }
                (strand.first_event, strand.last_event, strand.events) =
                    (strand.first_event.min(index), index, strand.events + 1);
                self.events.push(Event { strand: number, point, is_write, next: NONE });
            }
        }
    }

    /// Writes to `output` a version of `func` that leaves registers free wherever it can. A store to a slot
    /// from `first_far_slot` on gets a register for its address.
    pub fn spill(
        &mut self,
        func: &Function,
        file: &File,
        effort: Effort,
        first_far_slot: u32,
        output: &mut Function,
    ) -> Spills {
        let mut chooser = core::mem::take(&mut self.chooser);
        chooser.run(self, func, file, effort.slack);
        self.chooser = chooser;
        let spills = self.give_slots();
        self.loosen(effort.loose_quarters);
        let mut rewriter = core::mem::take(&mut self.rewriter);
        rewriter.run(self, func, file, first_far_slot, output);
        self.rewriter = rewriter;
        spills
    }

    fn loosen(&mut self, quarters: u64) {
        let webs = &self.analysis.webs;
        crate::refill(&mut self.loose, self.strand_of.len(), false);
        for (web, name) in webs.webs.iter().zip(0..).filter(|(web, _)| quarters > 0 && web.width > 1) {
            let is_loose = web.end.saturating_sub(web.start) > SHORT_TUPLE && webs.fills_at_most(name, quarters);
            self.loose[name as usize..][..web.width.into()].fill(is_loose);
        }
        for (dword, &strand) in self.strand_of.iter().enumerate() {
            self.loose[dword] = self.loose[strand as usize];
        }
    }

    /// Strands share a slot if the hulls of their lives do not meet.
    fn give_slots(&mut self) -> Spills {
        crate::refill(&mut self.slots, self.strands.len(), NONE);
        self.occupied_slots.clear();
        let mut spills = Spills::default();
        for &(start, _, strand) in &self.stretches {
            let is_computed = self.strands[strand as usize].contents == Contents::Computed;
            if !self.chooser.is_spilled(strand) || !is_computed || self.slots[strand as usize] != NONE {
                continue;
            }
            let slot = match self.occupied_slots.peek() {
                Some(&Reverse((end, slot))) if end <= start => {
                    self.occupied_slots.pop();
                    slot
                }
                _ => spills.slots,
            };
            spills = Spills { strands: spills.strands + 1, slots: spills.slots.max(slot + 1) };
            self.slots[strand as usize] = slot;
            let end = self.analysis.webs.lives.of(strand).last().map_or(start, |last| last.end);
            self.occupied_slots.push(Reverse((end, slot)));
        }
        spills
    }
}
