//! One pass over the function that finds the order which each region must keep, and estimates the pressure.
//!
//! A *region* is a run of instructions without a boundary, and a *value* is a dword from one write to the next. It
//! counts as live up to its last read in layout order, and to the end of each loop that only reads it.

use super::effects::{Effects, RESOURCES, Resource, is_boundary, is_special, spaces};
use super::{NONE, VECTOR, refill};
use crate::machine::{Function, Inst, Kind, ModeNeeds, Opcode, Operand, Traits};
use alloc::vec::Vec;
use core::ops::Range;
use ptx2amd_isa::{Flags, Target};

/// Shorter regions are left as they are.
const SHORTEST_REGION: usize = 3;

/// An instruction, by its position.
#[derive(Clone, Copy)]
pub struct Node {
    first_edge: u32,
    pub predecessors: u32,
    reads: [u32; 2],
    pub slots: u16,
    pub latency: u16,
    /// The dwords of each file that it brings to life.
    pub writes: [i16; 2],
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: u32,
    next: u32,
    pub latency: u16,
}

#[derive(Clone, Copy)]
pub struct Read {
    pub value: u32,
    position: u32,
    /// The read of the same value before this one.
    previous: u32,
}

#[derive(Clone, Copy)]
pub struct Value {
    start: u32,
    pub end: u32,
    last_read: u32,
    /// That of `last_read`.
    last_position: u32,
    /// The reads in the last region that has any.
    pub readers: u32,
    /// The last loop that reads it and started after the write.
    outer_loop: u32,
    /// The last value that is a copy of it.
    copy: u32,
    pub file: u8,
}

#[derive(Default)]
struct Accesses {
    writer: Option<u32>,
    readers: Vec<u32>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    pub reads: Vec<Read>,
    pub values: Vec<Value>,
    pub regions: Vec<Range<usize>>,
    /// The dwords that are live after each position, by file.
    pub live: [Vec<i16>; 2],

    /// The value of each dword, by file.
    current: [Vec<u32>; 2],
    resources: [Accesses; RESOURCES],
    /// The writers of SCC since its last reader. Only the last of them can matter, so the others keep no order.
    scc_writers: Vec<u32>,
    scc_reader: Option<u32>,
    mode: ModeNeeds,
    /// The start and the number of each loop that is open.
    open_loops: Vec<(u32, u32)>,
    loop_ends: Vec<u32>,
    changes: Vec<[i32; 2]>,
    block: Range<u32>,
    loop_start: u32,
    region_start: u32,
}

impl Graph {
    #[inline]
    pub fn edges(&self, node: usize) -> impl Iterator<Item = Edge> {
        let mut index = self.nodes[node].first_edge;
        core::iter::from_fn(move || self.edges.get(index as usize).copied().inspect(|edge| index = edge.next))
    }

    /// Each value that a node reads, once. The indices are of `self.reads`.
    #[inline]
    pub fn reads_of(&self, node: usize) -> Range<usize> {
        let [start, end] = self.nodes[node].reads;
        start as usize..end as usize
    }

    /// Of VGPRs.
    pub fn peak(&self, positions: Range<usize>) -> u32 {
        self.live[VECTOR][positions].iter().fold(0, |peak, &live| peak.max(live)) as u32
    }

    pub fn build(&mut self, func: &Function, target: Target) {
        for (current, count) in self.current.iter_mut().zip([func.virtual_sgprs, func.virtual_vgprs]) {
            refill(current, count as usize, NONE);
        }
        self.nodes.clear();
        self.edges.clear();
        self.reads.clear();
        self.values.clear();
        self.regions.clear();
        self.loop_ends.clear();
        (self.mode, self.region_start) = (ModeNeeds::default(), 0);
        for block in &func.blocks {
            self.block = block.insts.start..block.insts.end;
            self.set_depth(block.loop_depth.into(), block.insts.start);
            for (inst, position) in func.insts[block.insts.range()].iter().zip(block.insts.start..) {
                self.add(inst, position, target);
            }
            self.end_region(block.insts.end, block.insts.end);
        }
        self.set_depth(0, func.insts.len() as u32);
        self.count_live_values();
    }

    fn set_depth(&mut self, depth: usize, position: u32) {
        for (_, number) in self.open_loops.drain(depth.min(self.open_loops.len())..) {
            self.loop_ends[number as usize] = position;
        }
        while self.open_loops.len() < depth {
            self.open_loops.push((position, self.loop_ends.len() as u32));
            self.loop_ends.push(position);
        }
        self.loop_start = self.open_loops.last().map_or(0, |open| open.0);
    }

    fn end_region(&mut self, end: u32, next_start: u32) {
        if end as usize >= self.region_start as usize + SHORTEST_REGION {
            self.regions.push(self.region_start as usize..end as usize);
        }
        self.region_start = next_start;
        self.scc_writers.clear();
        self.resources.iter_mut().for_each(|accesses| accesses.readers.clear());
        self.resources.iter_mut().for_each(|accesses| accesses.writer = None);
        self.scc_reader = None;
    }

    #[inline]
    fn add(&mut self, inst: &Inst, position: u32, target: Target) {
        let Effects { flags, slots, latency } = Effects::of(inst, target);
        let is_boundary = is_boundary(inst, flags);
        if is_boundary {
            if flags.contains(Flags::READS_SCC) || !flags.contains(Flags::WRITES_SCC) {
                self.settle_scc();
            }
            self.end_region(position, position + 1);
        }
        let first_read = self.reads.len() as u32;
        self.nodes.push(Node {
            first_edge: NONE,
            predecessors: 0,
            reads: [first_read; 2],
            slots,
            latency,
            writes: [0; 2],
        });
        let (mut reads_special, mut writes_special) = (false, false);
        for &source in &inst.src {
            match source.kind() {
                Kind::Real => reads_special |= is_special(source),
                _ => self.read(source, position),
            }
        }
        if inst.traits.contains(Traits::KEEPS_DESTINATION) && inst.dst[0].kind() != Kind::Real {
            self.read(inst.dst[0], position);
        }
        self.nodes[position as usize].reads[1] = self.reads.len() as u32;
        for &dst in &inst.dst {
            match dst.kind() {
                Kind::Real => writes_special |= is_special(dst),
                _ => self.write(dst, inst.opcode, position),
            }
        }
        let shared = Flags::READS_SCC | Flags::WRITES_SCC | Flags::READS_VCC | Flags::READS_M0 | Flags::WRITES_M0;
        let memory = Flags::LOAD | Flags::STORE | Flags::ATOMIC;
        let is_ordered = inst.traits.contains(Traits::ORDERED) || matches!(inst.opcode, Opcode::Wait(_));
        if is_boundary {
            return;
        }
        if flags.intersects(shared) || reads_special || writes_special {
            self.add_special(flags, reads_special, writes_special, position);
        }
        if is_ordered || flags.intersects(memory) {
            self.access(Resource::Order, is_ordered, position);
            let is_write = flags.intersects(Flags::STORE | Flags::ATOMIC);
            spaces(inst).iter().for_each(|&space| self.access(space, is_write, position));
        }
        if inst.mode.mask != 0 {
            let switches = (inst.mode.bits ^ self.mode.bits) & inst.mode.mask & self.mode.mask != 0;
            let bits = self.mode.bits & !inst.mode.mask | inst.mode.bits & inst.mode.mask;
            self.mode = ModeNeeds { mask: self.mode.mask | inst.mode.mask, bits };
            self.access(Resource::Mode, switches, position);
        }
    }

    /// Does nothing unless `from` comes first in the current region.
    #[inline]
    fn order(&mut self, from: u32, to: u32, waits_for_result: bool) {
        if (self.region_start..to).contains(&from) {
            let node = &mut self.nodes[from as usize];
            let next = core::mem::replace(&mut node.first_edge, self.edges.len() as u32);
            self.edges.push(Edge { to, next, latency: if waits_for_result { node.latency } else { 0 } });
            self.nodes[to as usize].predecessors += 1;
        }
    }

    #[inline(always)]
    fn read(&mut self, operand: Operand, position: u32) {
        let (file, mut last_writer) = (usize::from(operand.kind() == Kind::Vector), NONE);
        for dword in operand.number() as usize..operand.number() as usize + operand.width() {
            let number = self.current[file][dword];
            let Some(value) = self.values.get_mut(number as usize) else { continue };
            let last_position = core::mem::replace(&mut value.last_position, position);
            if last_position == position {
                continue;
            }
            value.readers = if last_position < self.region_start { 1 } else { value.readers + 1 };
            value.end = value.end.max(position);
            let (writer, previous) = (value.start, core::mem::replace(&mut value.last_read, self.reads.len() as u32));
            if writer < self.loop_start {
                value.outer_loop = self.open_loops[self.open_loops.partition_point(|open| open.0 <= writer)].1;
            }
            self.reads.push(Read { value: number, position, previous });
            if core::mem::replace(&mut last_writer, writer) != writer {
                self.order(writer, position, true);
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, operand: Operand, opcode: Opcode, position: u32) {
        let file = usize::from(operand.kind() == Kind::Vector);
        self.nodes[position as usize].writes[file] += operand.width() as i16;
        let source =
            self.reads.last().filter(|read| opcode == Opcode::Copy && read.position == position).map(|read| read.value);
        for dword in operand.number() as usize..operand.number() as usize + operand.width() {
            let earlier = core::mem::replace(&mut self.current[file][dword], self.values.len() as u32);
            let end = if earlier == NONE { position } else { self.replace(earlier, source, position) };
            if let Some(source) = source {
                self.values[source as usize].copy = self.values.len() as u32;
            }
            let ([last_read, last_position, outer_loop, copy], file) = ([NONE; 4], file as u8);
            self.values.push(Value {
                start: position,
                end,
                last_read,
                last_position,
                readers: 0,
                outer_loop,
                copy,
                file,
            });
        }
    }

    /// A dword is written again, perhaps as a copy of `source`. Gives where the new value ends unless it is read.
    fn replace(&mut self, earlier: u32, source: Option<u32>, position: u32) -> u32 {
        self.values[earlier as usize].outer_loop = NONE;
        let Value { start, copy: parameter, .. } = self.values[earlier as usize];
        self.order(start, position, false);
        self.order_readers(earlier, position);
        let Some(source) = source.filter(|_| start < self.block.start) else { return position };
        // The next value of a loop's parameter can have its register only if it is written after the last read.
        if parameter != NONE {
            self.order_readers(parameter, self.values[source as usize].start);
        }
        self.block.end
    }

    fn order_readers(&mut self, value: u32, before: u32) {
        let mut index = self.values[value as usize].last_read;
        while let Some(&read) = self.reads.get(index as usize).filter(|read| read.position >= self.region_start) {
            self.order(read.position, before, false);
            index = read.previous;
        }
    }

    fn add_special(&mut self, flags: Flags, reads_special: bool, writes_special: bool, position: u32) {
        if flags.intersects(Flags::READS_SCC | Flags::WRITES_SCC) {
            self.order(self.scc_reader.unwrap_or(NONE), position, false);
        }
        if flags.contains(Flags::READS_SCC) {
            let writer = self.settle_scc();
            self.order(writer, position, true);
            self.scc_reader = Some(position);
        }
        if flags.contains(Flags::WRITES_SCC) {
            self.scc_writers.push(position);
        }
        let writes_special = writes_special || flags.contains(Flags::WRITES_M0);
        if writes_special || reads_special || flags.intersects(Flags::READS_VCC | Flags::READS_M0) {
            self.access(Resource::Special, writes_special, position);
        }
    }

    /// Keeps the last writer of SCC last, and gives it.
    fn settle_scc(&mut self) -> u32 {
        let last = self.scc_writers.pop().unwrap_or(NONE);
        while let Some(earlier) = self.scc_writers.pop() {
            self.order(earlier, last, false);
        }
        last
    }

    #[inline]
    fn access(&mut self, resource: Resource, is_write: bool, position: u32) {
        let index = resource as usize;
        self.order(self.resources[index].writer.unwrap_or(NONE), position, false);
        if !is_write {
            return self.resources[index].readers.push(position);
        }
        self.resources[index].writer = Some(position);
        while let Some(reader) = self.resources[index].readers.pop() {
            self.order(reader, position, false);
        }
    }

    fn count_live_values(&mut self) {
        refill(&mut self.changes, self.nodes.len() + 1, [0; 2]);
        for value in &mut self.values {
            value.end = value.end.max(self.loop_ends.get(value.outer_loop as usize).copied().unwrap_or(0));
            self.changes[value.start as usize][usize::from(value.file & 1)] += 1;
            self.changes[value.end as usize][usize::from(value.file & 1)] -= 1;
        }
        for (file, live) in self.live.iter_mut().enumerate() {
            let mut count = 0;
            live.clear();
            live.extend(self.changes.iter().map(|change| {
                count += change[file];
                count.min(i32::from(i16::MAX / 2)) as i16
            }));
        }
    }
}
