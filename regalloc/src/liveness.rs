//! Joins the pieces of each dword into its life: sorted segments, each with the value that it holds.
//!
//! A life is traced backwards through the graph, which is exact. To keep the whole pass linear, a trace that visits
//! too many blocks gives up, and the dword counts as live from its first write to the end of its last read or loop.

use crate::graph::Graph;
use crate::scan::{NONE, Scan, UNDEFINED};
use alloc::vec::Vec;
use core::ops::Range;

/// The edges that one trace may follow, besides `EDGES_PER_PIECE` for each piece.
const TRACED_EDGES: usize = 48;
const EDGES_PER_PIECE: usize = 4;

#[derive(Clone, Copy)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// Segments with the same value may share a register while both are live. `NONE` equals nothing.
    pub value: u32,
}

/// A sorted list of segments in a pool, with room to grow.
#[derive(Clone, Copy, Default)]
pub struct Life {
    pub first: u32,
    pub len: u32,
    pub capacity: u32,
}

#[derive(Default)]
pub struct Lives {
    /// By dword.
    pub lives: Vec<Life>,
    pub pool: Vec<Segment>,
}

impl Lives {
    #[inline]
    pub fn of(&self, dword: u32) -> &[Segment] {
        let life = self.lives[dword as usize];
        &self.pool[life.first as usize..][..life.len as usize]
    }

    pub fn covers(&self, dword: u32, point: u32) -> bool {
        let segments = self.of(dword);
        segments.get(segments.partition_point(|segment| segment.end <= point)).is_some_and(|next| next.start <= point)
    }
}

/// What the current trace knows of a block, if `dword` is the one that it traces.
#[derive(Clone, Copy)]
struct Visit {
    dword: u32,
    /// The last piece in the block, or `NONE`.
    piece: u32,
    is_live_out: bool,
}

#[derive(Default)]
pub struct Tracer {
    visits: Vec<Visit>,
    /// Blocks into which the dword is live.
    entered: Vec<u32>,
    /// The dword that was last traced in full, and the runs of blocks that it only passes through.
    traced: Option<u32>,
    passed: Vec<Range<u32>>,
    /// The traces that gave up: the last block that names the dword, the dword, and the block of its first write.
    abandoned: Vec<(u32, u32, u32)>,
    open_loops: Vec<(u32, u32)>,
}

impl Tracer {
    pub fn run(&mut self, scan: &mut Scan, graph: &Graph, blocks: usize, lives: &mut Lives) {
        crate::refill(&mut self.visits, blocks, Visit { dword: NONE, piece: NONE, is_live_out: false });
        self.abandoned.clear();
        self.traced = None;
        lives.pool.clear();
        lives.lives.clear();
        for number in 0..scan.dwords.len() as u32 {
            let (dword, first) = (&scan.dwords[number as usize], lives.pool.len());
            if dword.last != dword.first_write {
                self.join_pieces(scan, graph, number, &mut lives.pool);
            } else if let Some(piece) = scan.pieces.get(dword.last as usize).filter(|piece| piece.value != UNDEFINED) {
                lives.pool.push(Segment { start: piece.start, end: piece.end, value: piece.value });
            }
            let len = (lives.pool.len() - first) as u32;
            lives.lives.push(Life { first: first as u32, len, capacity: len });
        }
        self.stretch_over_loops(graph, lives);
    }

    #[inline(never)]
    fn join_pieces(&mut self, scan: &mut Scan, graph: &Graph, number: u32, pool: &mut Vec<Segment>) {
        let first = pool.len();
        if !scan.dwords[number as usize].leaves_its_block {
            collect(scan, graph, number, &[], pool);
        } else if self.repeat_trace(scan, graph, number) || self.trace(scan, graph, number) {
            collect(scan, graph, number, &self.passed, pool);
        } else {
            self.abandon(scan, graph, number, pool);
        }
        pool[first..].reverse();
    }

    /// Does what the last trace did, if that dword has its pieces in the same blocks, as neighbours mostly have.
    fn repeat_trace(&self, scan: &mut Scan, graph: &Graph, number: u32) -> bool {
        let Some(traced) = self.traced else { return false };
        let places = |dword: u32| scan.pieces_of(dword).map(|piece| (piece.block, piece.is_live_in));
        if !places(number).eq(places(traced)) {
            return false;
        }
        let (mut index, mut later_block) = (scan.dwords[number as usize].last, NONE);
        while let Some(piece) = scan.pieces.get_mut(index as usize) {
            if piece.block != later_block && self.visits[piece.block as usize].is_live_out {
                piece.end = graph.end(piece.block);
            }
            (index, later_block) = (piece.previous, piece.block);
        }
        true
    }

    /// Stretches the pieces that are live out, and fills `passed`.
    fn trace(&mut self, scan: &mut Scan, graph: &Graph, number: u32) -> bool {
        self.entered.clear();
        self.traced = None;
        let dword = scan.dwords[number as usize];
        let first_block = scan.pieces[dword.first_write as usize].block;
        let (mut index, mut budget) = (dword.last, TRACED_EDGES);
        while let Some(piece) = scan.pieces.get(index as usize) {
            if self.visits[piece.block as usize].dword != number {
                self.visits[piece.block as usize] = Visit { dword: number, piece: index, is_live_out: false };
            }
            if piece.is_live_in {
                self.entered.push(piece.block);
            }
            (index, budget) = (piece.previous, budget + EDGES_PER_PIECE);
        }
        let (reading, mut next) = (self.entered.len(), 0);
        if !dword.is_written_in_several_blocks && (self.entered[0] - first_block) as usize > budget {
            return false;
        }
        while let Some(&block) = self.entered.get(next) {
            let predecessors = graph.predecessors(block);
            let Some(left) = budget.checked_sub(predecessors.len()) else { return false };
            (budget, next) = (left, next + 1);
            // The wave may skip a write that no lane needs, so some paths lead past the first one.
            for &from in predecessors.iter().filter(|&&from| from >= first_block) {
                let visit = &mut self.visits[from as usize];
                if visit.dword != number {
                    *visit = Visit { dword: number, piece: NONE, is_live_out: true };
                    self.entered.push(from);
                } else if !core::mem::replace(&mut visit.is_live_out, true) {
                    scan.pieces[visit.piece as usize].end = graph.end(from);
                }
            }
        }
        self.entered[reading..].sort_unstable();
        self.passed.clear();
        let runs = self.entered[reading..].chunk_by(|block, next| block + 1 == *next);
        self.passed.extend(runs.map(|run| run[0]..run[0] + run.len() as u32));
        self.traced = Some(number);
        true
    }

    fn abandon(&mut self, scan: &Scan, graph: &Graph, number: u32, pool: &mut Vec<Segment>) {
        let dword = scan.dwords[number as usize];
        let [first, last] = [dword.first_write, dword.last].map(|piece| scan.pieces[piece as usize]);
        let end = if last.is_live_in { last.end } else { graph.end(last.block) };
        if dword.is_written_in_several_blocks {
            pool.push(Segment { start: first.start, end, value: NONE });
        } else {
            let (mut piece, mut end) = (dword.last_write, end);
            while let Some(&crate::scan::Piece { start, value, previous, .. }) = scan.pieces.get(piece as usize) {
                pool.push(Segment { start, end, value: if value == UNDEFINED { NONE } else { value } });
                (piece, end) = (previous, start);
            }
        }
        self.abandoned.push((last.block, number, first.block));
    }

    /// Stretches each abandoned life to the end of the outermost loop that holds its end but not its start.
    fn stretch_over_loops(&mut self, graph: &Graph, lives: &mut Lives) {
        tiny_sort::stable::sort(&mut self.abandoned);
        self.open_loops.clear();
        let mut loops = graph.loops.iter().peekable();
        for &(last_block, dword, first_block) in &self.abandoned {
            while let Some(&(header, last)) = loops.next_if(|(header, _)| *header <= last_block) {
                while self.open_loops.pop_if(|(_, last)| *last < header).is_some() {}
                self.open_loops.push((header, last));
            }
            while self.open_loops.pop_if(|(_, last)| *last < last_block).is_some() {}
            let outermost = self.open_loops.partition_point(|&(header, _)| header <= first_block);
            if let Some(&(_, last)) = self.open_loops.get(outermost) {
                let life = lives.lives[dword as usize];
                lives.pool[(life.first + life.len - 1) as usize].end = graph.end(last);
            }
        }
    }
}

/// Appends the segments of a dword, last first. It is live throughout the runs of blocks in `passed`.
#[inline]
fn collect(scan: &Scan, graph: &Graph, number: u32, mut passed: &[Range<u32>], pool: &mut Vec<Segment>) {
    let (dword, first) = (scan.dwords[number as usize], pool.len());
    let mut add = |segment: Segment| match pool[first..].last_mut() {
        _ if segment.value == UNDEFINED => {}
        Some(next) if next.start <= segment.end && next.value == segment.value => next.start = segment.start,
        Some(next) => {
            let end = segment.end.min(next.start);
            pool.push(Segment { end, ..segment });
        }
        None => pool.push(segment),
    };
    let value = if dword.is_written_in_several_blocks { NONE } else { scan.pieces[dword.last_write as usize].value };
    for piece in scan.pieces_of(number) {
        while let [earlier @ .., run] = passed
            && run.start > piece.block
        {
            add(Segment { start: graph.entry(run.start), end: graph.entry(run.end), value });
            passed = earlier;
        }
        add(Segment { start: piece.start, end: piece.end, value: piece.value });
    }
}
