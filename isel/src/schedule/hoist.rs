//! List scheduling from the top, within a window and a budget of registers.
//!
//! An instruction's *deadline* is when it must start for the present order to run without a stall, so loads and long
//! chains have early ones. The most urgent instruction whose operands are there goes next. The pressure of the present
//! order is kept up to date for what is left, so an instruction passes others only if its results fit all the way.

use super::graph::Graph;
use super::{NONE, refill};
use alloc::vec::Vec;
use core::ops::Range;

/// How many instructions one may pass.
const WINDOW: usize = 160;
/// How many of the most urgent instructions are looked at.
const CHOICES: usize = 6;

#[derive(Clone, Copy)]
struct State {
    /// How long before the end of the region its deadline is.
    urgency: u32,
    /// When its operands are there.
    earliest: u32,
    /// Its predecessors that have not been issued, and one more until it is in the window. `NONE` once it is issued.
    waiting: u32,
    /// Linked lists of the nodes that do not fit until this one has been issued.
    first_parked: u32,
    next_parked: u32,
}

/// Nodes are counted from the start of the region.
#[derive(Default)]
pub struct Hoister {
    states: Vec<State>,
    /// The urgency above the inverted node, in ascending order.
    ready: Vec<u64>,
    region: Range<usize>,
    /// The first node that has not been issued.
    oldest: usize,
    now: u32,
}

impl Hoister {
    pub fn run(&mut self, graph: &mut Graph, region: Range<usize>, budget: [u32; 2], order: &mut Vec<u32>) {
        let (count, mut admitted) = (region.len(), 0);
        (self.region, self.oldest, self.now) = (region, 0, 0);
        self.find_deadlines(graph);
        order.clear();
        while self.oldest < count {
            while admitted < count.min(self.oldest + WINDOW) {
                self.release(admitted as u32);
                admitted += 1;
            }
            let node = self.choose();
            if let Some(obstacle) = self.make_room(graph, node, budget) {
                self.states[node].next_parked =
                    core::mem::replace(&mut self.states[obstacle].first_parked, node as u32);
                self.states[node].waiting = 1;
                continue;
            }
            order.push((self.region.start + node) as u32);
            self.issue(graph, node);
        }
    }

    fn find_deadlines(&mut self, graph: &Graph) {
        let unseen = State { urgency: 0, earliest: 0, waiting: 0, first_parked: NONE, next_parked: NONE };
        refill(&mut self.states, self.region.len(), unseen);
        let (first, mut time) = (self.region.start, 0u32);
        for position in self.region.clone().rev() {
            let node = &graph.nodes[position];
            time = time.saturating_add(node.slots.into());
            // A result that only later code reads is wanted by the end.
            let mut urgency = time.max(if node.writes == [0; 2] { 0 } else { node.latency.into() });
            for edge in graph.edges(position) {
                urgency =
                    urgency.max(self.states[edge.to as usize - first].urgency.saturating_add(edge.latency.into()));
            }
            let state = &mut self.states[position - first];
            (state.urgency, state.waiting) = (urgency, node.predecessors + 1);
        }
    }

    #[inline(always)]
    fn release(&mut self, node: u32) {
        let state = &mut self.states[node as usize];
        state.waiting -= 1;
        if state.waiting == 0 {
            let entry = u64::from(state.urgency) << 32 | u64::from(!node);
            match self.ready.last() {
                Some(&last) if last > entry => {
                    self.ready.insert(self.ready.partition_point(|&other| other < entry), entry)
                }
                _ => self.ready.push(entry),
            }
        }
    }

    /// Takes the most urgent node that can start now, or else the one that can start first.
    #[inline]
    fn choose(&mut self) -> usize {
        let node_of = |entry: u64| !(entry as u32) as usize;
        let (last, mut soonest) = (self.ready.len() - 1, u32::MAX);
        let mut chosen = last;
        for place in (last.saturating_sub(CHOICES - 1)..last + 1).rev() {
            let earliest = self.states[node_of(self.ready[place])].earliest;
            if earliest < soonest {
                (soonest, chosen) = (earliest, place);
                if earliest <= self.now {
                    break;
                }
            }
        }
        node_of(if chosen == last { self.ready.swap_remove(last) } else { self.ready.remove(chosen) })
    }

    /// Accounts for a node passing all that are left before it, or gives the last one at which it does not fit.
    #[inline]
    fn make_room(&self, graph: &mut Graph, node: usize, budget: [u32; 2]) -> Option<usize> {
        if node == self.oldest {
            return None;
        }
        let passed = self.region.start + self.oldest..self.region.start + node;
        let mut growth = graph.nodes[passed.end].writes;
        for read in &graph.reads[graph.reads_of(passed.end)] {
            let value = &graph.values[read.value as usize];
            growth[usize::from(value.file & 1)] -=
                i16::from(value.readers == 1 && (value.end as usize) < self.region.end);
        }
        for file in 0..2 {
            if growth[file] > 0 {
                let (live, most) = (&graph.live[file][passed.clone()], budget[file] as i16 - growth[file]);
                if let Some(obstacle) = last_above(live, most) {
                    return Some(self.oldest + obstacle);
                }
            }
        }
        for (live, growth) in graph.live.iter_mut().zip(growth) {
            if growth != 0 {
                live[passed.clone()].iter_mut().for_each(|live| *live += growth);
            }
        }
        None
    }

    #[inline]
    fn issue(&mut self, graph: &mut Graph, node: usize) {
        let (first, state) = (self.region.start, &mut self.states[node]);
        // A copy that will vanish waits for nothing, but its readers do.
        let (slots, start) = (graph.nodes[first + node].slots, self.now.max(state.earliest));
        self.now = if slots == 0 { self.now } else { start.saturating_add(slots.into()) };
        state.waiting = NONE;
        for read in &graph.reads[graph.reads_of(first + node)] {
            let value = &mut graph.values[read.value as usize];
            value.readers -= u32::from((value.end as usize) < self.region.end);
        }
        for edge in graph.edges(first + node) {
            let successor = edge.to - first as u32;
            let earliest = &mut self.states[successor as usize].earliest;
            *earliest = start.saturating_add(edge.latency.into()).max(*earliest);
            self.release(successor);
        }
        while let Some(&State { waiting: NONE, first_parked: mut parked, .. }) = self.states.get(self.oldest) {
            while parked != NONE {
                self.release(parked);
                parked = self.states[parked as usize].next_parked;
            }
            self.oldest += 1;
        }
    }
}

/// Looks at whole chunks first, which takes a few vector instructions for each.
#[inline]
fn last_above(live: &[i16], most: i16) -> Option<usize> {
    let (head, chunks) = live.as_rchunks::<8>();
    let chunk = chunks.iter().rposition(|chunk| chunk.iter().fold(false, |found, &live| found | (live > most)));
    live[..head.len() + chunk.map_or(0, |chunk| 8 * (chunk + 1))].iter().rposition(|&live| live > most)
}
