//! Finds registers for one file without spilling, trying harder only when that is worth something.

use crate::assign::{Assigner, Method};
use crate::file::{File, VCC, sgpr};
use crate::graph::Graph;
use crate::liveness::Tracer;
use crate::scan::{NONE, Scan};
use crate::set::RegisterSet;
use crate::webs::{Caution, Webs};
use alloc::vec::Vec;
use ptx2amd_isel::machine::{Function, Kind};

/// Each builds on the analysis of the one before, so only the end of the list may be left out.
pub const METHODS: [Method; 3] = [Method::Batches, Method::LongestFirst, Method::EarliestFirst];

/// With so many values for each register, the pressure is worth knowing before anything is assigned.
const LARGE: usize = 6;
/// The most registers that `LongestFirst` has saved over `Batches` in NPP and cuRAND.
const GAIN_OF_EXACT_LIVES: u32 = 4;

/// What is known about the values of one file.
#[derive(Default)]
pub struct Analysis {
    pub graph: Graph,
    pub scan: Scan,
    pub webs: Webs,
    tracer: Tracer,
}

impl Analysis {
    pub fn run(&mut self, func: &Function, file: &File, caution: Caution) {
        self.graph.build(func, file.is_scalar());
        self.scan.run(func, file);
        self.tracer.run(&mut self.scan, &self.graph, func.blocks.len(), &mut self.webs.lives);
        self.webs.coalesce(&self.scan, caution);
    }
}

#[derive(Default)]
pub struct Assignment {
    /// By virtual dword.
    pub registers: Vec<u8>,
    /// With those that the code named itself.
    pub used: RegisterSet,
}

#[derive(Default)]
pub struct Colourer {
    analysis: Analysis,
    assigner: Assigner,
    changes: Vec<i32>,
    /// Whether the last run gave up before it had changed the analysis.
    is_untouched: bool,
}

impl Colourer {
    /// Gives whether the function fits. `loose` marks the dwords that are to stay out of tuples.
    pub fn run(
        &mut self,
        func: &mut Function,
        file: &File,
        methods: &[Method],
        loose: &[bool],
        assignment: &mut Assignment,
    ) -> bool {
        self.analysis.run(func, file, Caution::With(loose));
        let is_large = self.analysis.scan.dwords.len() > LARGE * file.usable.len() as usize;
        let mut pressure = is_large.then(|| self.pressure());
        self.is_untouched = pressure > Some(file.usable.len());
        if self.is_untouched {
            return false;
        }
        let (mut best, mut registers) = (None, None::<u32>);
        for &method in methods {
            let may_gain = |registers: u32| Some(occupancy(file, registers.saturating_sub(GAIN_OF_EXACT_LIVES))) > best;
            if method == Method::LongestFirst && !registers.is_none_or(may_gain) {
                continue;
            }
            if self.attempt(func, file, method) {
                let waves = occupancy(file, *registers.insert(self.assigner.used.end()));
                if best < Some(waves) {
                    best = Some(waves);
                    self.analysis.webs.registers(&mut assignment.registers);
                    assignment.used = self.assigner.used | self.analysis.scan.named;
                }
                if file.is_scalar() {
                    self.discard_carries_into_vcc(func, assignment);
                }
                if waves == occupancy(file, 0) {
                    break;
                }
            }
            let pressure = *pressure.get_or_insert_with(|| self.pressure());
            if pressure > file.usable.len() || best >= Some(occupancy(file, pressure)) {
                break;
            }
        }
        best.is_some()
    }

    /// Gives `other` the analysis of the function that the last run, without loose dwords, could not fit.
    pub fn hand_over(&mut self, func: &Function, file: &File, other: &mut Analysis) {
        if self.is_untouched {
            core::mem::swap(&mut self.analysis, other);
        } else {
            other.run(func, file, Caution::With(&[]));
        }
    }

    fn pressure(&mut self) -> u32 {
        self.analysis.webs.pressure(self.analysis.graph.points(), &mut self.changes)
    }

    fn attempt(&mut self, func: &Function, file: &File, method: Method) -> bool {
        match method {
            Method::Batches => {}
            Method::LongestFirst => self.analysis.webs.webs.iter_mut().for_each(|web| web.register = NONE),
            Method::EarliestFirst => self.analysis.run(func, file, Caution::Always),
        }
        let Analysis { graph, scan, webs, .. } = &mut self.analysis;
        self.assigner.start(scan, file, graph.points());
        if file.is_scalar() {
            self.assigner.give_vcc(webs, scan, file);
        }
        if method != Method::EarliestFirst {
            self.assigner.follow_hints(webs, scan, file);
        }
        if method == Method::Batches {
            webs.chain(scan);
        }
        self.assigner.finish(webs, file, method)
    }

    /// An addition that takes its carry from VCC has a short encoding only if it writes VCC too.
    fn discard_carries_into_vcc(&self, func: &mut Function, assignment: &Assignment) {
        for &(index, point) in &self.analysis.scan.discarded_carries {
            let inst = &mut func.insts[index as usize];
            let carry = inst.src[2];
            if carry.kind() == Kind::Scalar
                && u32::from(assignment.registers[carry.number() as usize]) == VCC
                && !self.assigner.taken.during(point, point + 1).contains(VCC)
            {
                inst.dst[1] = sgpr(VCC, carry.width());
            }
        }
    }
}

/// The waves that fit on a SIMD. SGPRs hardly ever decide that.
fn occupancy(file: &File, registers: u32) -> u32 {
    if file.is_scalar() { 1 } else { file.target.occupancy_for_vgprs(registers) }
}
