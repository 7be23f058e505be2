//! Coalescing: merges the dwords that are to share a register.
//!
//! A *strand* is a set of dwords with one register and one life, and is named by one of them. A *web* is a row of
//! strands that must lie side by side, and is named by its first. Two webs merge when the narrower fits inside the
//! wider, and wherever two strands that meet are both live, they hold the same value.

use crate::liveness::{Life, Lives, Segment};
use crate::scan::{NONE, Scan};
use alloc::vec::Vec;

/// The segments that one merge of strands may handle. Past that the copy stays, which keeps coalescing linear.
const MERGE_BOUND: usize = 256;
/// How far, in points, a web may outlast a wider one that it joins under `Caution`.
const CAUTIOUS_OVERHANG: u32 = 8;

/// Which copies must not bring a long life into a tuple, where it ties down its neighbours.
#[derive(Clone, Copy)]
pub enum Caution<'a> {
    /// Those of the dwords that are marked here.
    With(&'a [bool]),
    Always,
}

#[derive(Clone, Copy, Default)]
pub struct Web {
    /// 0 if this dword does not name a web.
    pub width: u16,
    /// The first register must be `phase` more than a multiple of `alignment`.
    pub alignment: u8,
    pub phase: u8,
    /// The hull of the strands' lives. It is empty if they hold nothing.
    pub start: u32,
    pub end: u32,
    /// The first register, or `NONE`.
    pub register: u32,
}

#[derive(Clone, Copy)]
struct Link {
    /// Leads towards the dword that names the strand.
    parent: u32,
    /// The web of a dword that names a strand.
    web: u32,
}

/// The result of merging two strands, before it is known that their neighbours merge too.
#[derive(Clone, Copy)]
struct Merged {
    /// The part of the longer life that stays as it is.
    kept: Life,
    /// The number of segments in `Webs::tails` that follow it.
    tail: u32,
}

#[derive(Default)]
pub struct Webs {
    pub lives: Lives,
    /// By dword.
    pub webs: Vec<Web>,
    links: Vec<Link>,
    merged: Vec<Merged>,
    tails: Vec<Segment>,
}

impl Webs {
    /// `self.lives` holds the life of each dword.
    pub fn coalesce(&mut self, scan: &Scan, caution: Caution) {
        self.find_tuples(scan);
        let is_cautious = |dword: u32| match caution {
            Caution::With(marks) => marks.get(dword as usize) == Some(&true),
            Caution::Always => true,
        };
        for copy in scan.copies.iter().rev().flatten() {
            let overhang = if is_cautious(copy.from) || is_cautious(copy.to) { CAUTIOUS_OVERHANG } else { NONE };
            self.merge(copy.from, copy.to, overhang);
        }
    }

    /// Puts each result where an operand dies. That leaves far fewer webs, and fills the gaps in their lives.
    pub fn chain(&mut self, scan: &Scan) {
        for succession in &scan.successions {
            let result = scan.pieces[succession.result as usize];
            for source in succession.sources {
                let dies = scan.pieces.get(source as usize).filter(|source| source.end == result.start);
                if dies.is_some_and(|source| {
                    self.prolong(source.dword, result.dword) || self.merge(source.dword, result.dword, 0)
                }) {
                    break;
                }
            }
        }
    }

    /// The commonest merge in a chain: a lone dword with one segment starts where a segment of a lone strand ends.
    #[inline]
    fn prolong(&mut self, source: u32, result: u32) -> bool {
        let strand = self.strand(source);
        let is_lone = |name: u32| matches!(self.webs[name as usize], Web { width: 1, register: NONE, .. });
        let (&[next], true) = (self.lives.of(result), is_lone(result) && is_lone(strand)) else { return false };
        let life = self.lives.lives[strand as usize];
        let segments = &mut self.lives.pool[life.first as usize..][..life.len as usize];
        let after = segments.partition_point(|segment| segment.start < next.end);
        let Some(before) = segments[..after].last_mut().filter(|before| before.end == next.start) else { return false };
        *before = Segment { start: before.start, end: next.end, value: NONE };
        let web = &mut self.webs[strand as usize];
        web.end = web.end.max(next.end);
        self.webs[result as usize].width = 0;
        self.lives.lives[result as usize].len = 0;
        self.links[result as usize].parent = strand;
        true
    }

    fn find_tuples(&mut self, scan: &Scan) {
        let Self { lives, webs, links, .. } = self;
        links.clear();
        links.extend((0..scan.dwords.len() as u32).map(|number| Link { parent: number, web: number }));
        webs.clear();
        webs.extend(scan.dwords.iter().zip(&lives.lives).zip(0u32..).map(|((dword, life), number)| {
            let (width, alignment) = (u16::from(dword.last != NONE || dword.alignment > 0), dword.alignment.max(1));
            let (start, end) = match life.len as usize {
                0 => (NONE, 0),
                len => (lives.pool[life.first as usize].start, lives.pool[life.first as usize + len - 1].end),
            };
            Web { width, alignment, phase: number as u8 & (alignment - 1), start, end, register: NONE }
        }));
        for (number, _) in scan.dwords.iter().enumerate().filter(|(_, dword)| dword.is_joined) {
            let (first, part) = (links[number - 1].web, webs[number]);
            (links[number].web, webs[number].width) = (first, 0);
            let web = &mut webs[first as usize];
            web.width += 1;
            web.alignment = web.alignment.max(part.alignment);
            web.phase = first as u8 & (web.alignment - 1);
            (web.start, web.end) = (web.start.min(part.start), web.end.max(part.end));
        }
    }

    #[inline]
    pub fn strand(&mut self, mut dword: u32) -> u32 {
        loop {
            let parent = self.links[dword as usize].parent;
            if parent == dword {
                return dword;
            }
            let grandparent = self.links[parent as usize].parent;
            self.links[dword as usize].parent = grandparent;
            dword = grandparent;
        }
    }

    /// The web of a dword, and its position there.
    #[inline]
    pub fn place_of(&mut self, dword: u32) -> (u32, u32) {
        let strand = self.strand(dword);
        let web = self.links[strand as usize].web;
        (web, strand - web)
    }

    /// Gives two dwords one register, if it can. A narrower web may outlast the wider by `overhang` points.
    fn merge(&mut self, a: u32, b: u32, overhang: u32) -> bool {
        let (mut a, mut b) = (self.place_of(a), self.place_of(b));
        if a.0 == b.0 {
            return a.1 == b.1;
        }
        if self.webs[a.0 as usize].width < self.webs[b.0 as usize].width {
            core::mem::swap(&mut a, &mut b);
        }
        let (wide, narrow) = (self.webs[a.0 as usize], self.webs[b.0 as usize]);
        let Some(offset) = a.1.checked_sub(b.1) else { return false };
        let phase = narrow.phase.wrapping_sub(offset as u8);
        let sticks_out = wide.start.saturating_sub(narrow.start).max(narrow.end.saturating_sub(wide.end)) > overhang;
        if offset + u32::from(narrow.width) > u32::from(wide.width)
            || (phase ^ wide.phase) & (wide.alignment.min(narrow.alignment) - 1) != 0
            || (sticks_out && narrow.width < wide.width)
            || wide.register.min(narrow.register) != NONE
            || !self.merge_strands(a.0 + offset, b.0, narrow.width.into())
        {
            return false;
        }
        let web = &mut self.webs[a.0 as usize];
        (web.start, web.end) = (wide.start.min(narrow.start), wide.end.max(narrow.end));
        if narrow.alignment > wide.alignment {
            (web.alignment, web.phase) = (narrow.alignment, phase & (narrow.alignment - 1));
        }
        self.webs[b.0 as usize].width = 0;
        true
    }

    fn merge_strands(&mut self, into: u32, from: u32, count: u32) -> bool {
        self.merged.clear();
        self.tails.clear();
        for index in 0..count {
            if !self.try_lives(into + index, from + index) {
                return false;
            }
        }
        let (pool, mut tails) = (&mut self.lives.pool, &self.tails[..]);
        for (&Merged { kept: mut life, tail }, index) in self.merged.iter().zip(0..) {
            if life.len + tail > life.capacity {
                let first = pool.len();
                pool.extend_from_within(life.first as usize..(life.first + life.len) as usize);
                (life.first, life.capacity) = (first as u32, 2 * (life.len + tail));
                pool.resize(first + life.capacity as usize, Segment { start: 0, end: 0, value: NONE });
            }
            let segments;
            (segments, tails) = tails.split_at(tail as usize);
            pool[(life.first + life.len) as usize..][..segments.len()].copy_from_slice(segments);
            self.lives.lives[(into + index) as usize] = Life { len: life.len + tail, ..life };
            self.lives.lives[(from + index) as usize] = Life::default();
            self.links[(from + index) as usize].parent = into + index;
        }
        true
    }

    /// Merges two lives into `merged` and `tails`, unless they hold different values at some point.
    #[inline]
    fn try_lives(&mut self, a: u32, b: u32) -> bool {
        let (longer, shorter) = if self.lives.of(a).len() < self.lives.of(b).len() { (b, a) } else { (a, b) };
        let (mut long, mut short) = (self.lives.of(longer), self.lives.of(shorter));
        let start = short.first().map_or(NONE, |segment| segment.start);
        let changed = long.iter().rev().take(MERGE_BOUND).take_while(|segment| segment.end > start).count();
        if changed + short.len() >= MERGE_BOUND {
            return false;
        }
        let (kept, first) = (long.len() - changed, self.tails.len());
        long = &long[kept..];
        loop {
            let takes_long = short.first().is_none_or(|other| long.first().is_some_and(|own| own.start <= other.start));
            let Some(&next) = (if takes_long { &mut long } else { &mut short }).split_off_first() else { break };
            match self.tails[first..].last_mut() {
                Some(last) if last.end >= next.start && last.value == next.value && last.value != NONE => {
                    last.end = last.end.max(next.end);
                }
                Some(last) if last.end > next.start => return false,
                _ => self.tails.push(next),
            }
        }
        let kept = Life { len: kept as u32, ..self.lives.lives[longer as usize] };
        self.merged.push(Merged { kept, tail: (self.tails.len() - first) as u32 });
        true
    }

    /// Whether a web's strands fill at most so many quarters of its hull.
    pub fn fills_at_most(&self, name: u32, quarters: u64) -> bool {
        let web = self.webs[name as usize];
        let segments = (name..name + u32::from(web.width)).flat_map(|strand| self.lives.of(strand));
        let area: u64 = segments.map(|segment| u64::from(segment.end - segment.start)).sum();
        4 * area <= quarters * u64::from(web.end.saturating_sub(web.start)) * u64::from(web.width)
    }

    /// The most strands that are live at once. `changes` is a buffer.
    pub fn pressure(&self, points: u32, changes: &mut Vec<i32>) -> u32 {
        crate::refill(changes, points as usize + 1, 0);
        for life in self.lives.lives.iter().filter(|life| life.len > 0) {
            for segment in &self.lives.pool[life.first as usize..][..life.len as usize] {
                changes[segment.start as usize] += 1;
                changes[segment.end as usize] -= 1;
            }
        }
        changes.iter().fold((0, 0), |(live, most), change| (live + change, most.max(live + change))).1 as u32
    }

    /// The register of each dword, once every web has one.
    pub fn registers(&mut self, registers: &mut Vec<u8>) {
        registers.clear();
        registers.extend((0..self.links.len() as u32).map(|dword| {
            let (web, position) = self.place_of(dword);
            self.webs[web as usize].register.wrapping_add(position) as u8
        }));
    }
}
