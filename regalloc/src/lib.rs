//! Assigns SGPRs and VGPRs with regalloc2.
//!
//! Each file is allocated on its own: SGPRs first, on the graph that the wave follows, since they spill into VGPRs;
//! then VGPRs, on the graph that a thread follows. `scan` and `liveness` find the life of every dword, `webs` merges
//! those that are to share a register, and `assign` places them with regalloc2. If they do not fit, `spill`
//! lowers the pressure and it all runs again. No move is ever added on an edge, so nothing here needs to know EXEC.

#![no_std]

extern crate alloc;

mod assign;
mod batch;
mod check;
mod colour;
mod file;
mod frame;
mod graph;
mod liveness;
mod lower;
mod scan;
mod set;
mod spill;
mod taken;
#[cfg(test)]
mod tests;
mod webs;

use alloc::{format, vec::Vec};
use colour::{Assignment, Colourer, METHODS};
use file::{File, VCC, sgpr, vgpr};
use frame::Frame;
use ptx2amd_isa::Target;
use ptx2amd_isel::machine::{FRAME_POINTER_SGPR, Function, Kind, Operand, STACK_POINTER_SGPR};
use ptx2amd_mir::{Error, ErrorKind};
use spill::{Effort, Spiller, Spills};

const HAS_CHECKER: bool = cfg!(any(feature = "verify", debug_assertions, test));

/// What is tried, in turn, on a function that does not fit. The last keeps next to nothing in registers.
const EFFORTS: [Effort; 8] = [
    Effort { slack: 0, loose_quarters: 0 },
    Effort { slack: 4, loose_quarters: 0 },
    Effort { slack: 6, loose_quarters: 3 },
    Effort { slack: 16, loose_quarters: 3 },
    Effort { slack: 32, loose_quarters: 3 },
    Effort { slack: 32, loose_quarters: 4 },
    Effort { slack: 96, loose_quarters: 4 },
    Effort { slack: u32::MAX, loose_quarters: 4 },
];

/// Such a tuple of VGPRs hardly ever finds a place in a full file unless others are taken apart.
const WIDE_TUPLE: u32 = 8;

/// The registers that a function may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// On CDNA these are VGPRs and AGPRs together, as in `Target::max_vector_registers`.
    pub vgprs: u32,
    /// Without VCC and the other special registers.
    pub sgprs: u32,
}

/// What a function uses itself, without its callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// One more than the highest register of each file that the code names.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub uses_vcc: bool,
    /// Dwords that live in VGPR lanes.
    pub spilled_sgprs: u32,
    /// Dwords that live in AGPRs or on the stack.
    pub spilled_vgprs: u32,
}

/// The buffers of allocation, reusable for one function after another.
#[derive(Default)]
pub struct Allocator {
    colourer: Colourer,
    spiller: Spiller,
    /// Of SGPRs, then of VGPRs.
    assignments: [Assignment; 2],
    spilled: Function,
}

impl Allocator {
    /// Leaves only real operands, and no `Copy` or `Undefined`. Adds spills, the prologue (FLAT_SCRATCH, the stack and
    /// frame pointers, saved registers) and the epilogue before each `Return`, and completes `Function::frame_bytes`.
    /// Blocks keep their numbers. A function that calls or is called gets at least 48 VGPRs and 40 SGPRs.
    pub fn run(&mut self, func: &mut Function, target: Target, limits: Limits, verify: bool) -> Result<Usage, Error> {
        let mut frame = Frame::new(func, target, limits);
        if !frame.is_kernel && !frame.moves_stack_pointer {
            address_frame_from_stack_pointer(func);
        }
        let original = (HAS_CHECKER && verify).then(|| func.clone());

        let mut scalars = File { kind: Kind::Scalar, target, usable: frame.usable_sgprs(false) };
        let mut scalar_spills = self.fit(func, &scalars, u32::MAX)?;
        if scalar_spills.is_some_and(|spills| spills.slots > frame.lane_capacity()) {
            scalars.usable = frame.usable_sgprs(true);
            scalar_spills = self.fit(func, &scalars, u32::MAX)?;
        }
        let scalar_spills = self.adopt(func, scalar_spills);
        frame.settle_sgprs(self.assignments[0].used, scalar_spills.slots);

        let vectors = File { kind: Kind::Vector, target, usable: frame.usable_vgprs() };
        let vector_spills = self.fit(func, &vectors, frame.first_far_vgpr_slot())?;
        let vector_spills = self.adopt(func, vector_spills);
        frame.settle_vgprs(self.assignments[1].used, vector_spills.slots);

        self.make_real(func);
        if let Some(original) = original {
            check::run(&original, func, &scalars)?;
            check::run(&original, func, &vectors)?;
        }
        lower::run(func, &frame, &mut self.spilled.insts);
        Ok(Usage {
            vgprs: frame.vgprs,
            agprs: frame.agpr_slots,
            sgprs: frame.sgprs,
            uses_vcc: self.assignments[0].used.contains(VCC),
            spilled_sgprs: scalar_spills.strands,
            spilled_vgprs: vector_spills.strands,
        })
    }

    /// Fills the file's assignment: for `func` if that fits, and otherwise for `self.spilled`.
    fn fit(&mut self, func: &mut Function, file: &File, first_far_slot: u32) -> Result<Option<Spills>, Error> {
        let assignment = &mut self.assignments[usize::from(!file.is_scalar())];
        if self.colourer.run(func, file, &METHODS, &[], assignment) {
            return Ok(None);
        }
        let location = func.insts.first().map(|inst| inst.location).unwrap_or_default();
        self.spiller.prepare(func, file, &mut self.colourer);
        let needs_slack = !file.is_scalar() && self.spiller.widest() >= WIDE_TUPLE;
        for effort in EFFORTS.into_iter().filter(|effort| effort.loose_quarters > 0 || !needs_slack) {
            let spills = self.spiller.spill(func, file, effort, first_far_slot, &mut self.spilled);
            if file.virtual_count(&self.spilled) >= Operand::NUMBER_BOUND {
                return Err(Error::new(ErrorKind::Limit, location, "the function has too many values"));
            }
            // A little more slack costs less than trying the other methods.
            let methods = if effort.loose_quarters == 4 { &METHODS } else { &METHODS[..1] };
            if self.colourer.run(&mut self.spilled, file, methods, &self.spiller.loose, assignment) {
                return Ok(Some(spills));
            }
        }
        let (count, name) = (file.usable.len(), if file.is_scalar() { "SGPRs" } else { "VGPRs" });
        Err(Error::new(
            ErrorKind::Limit,
            location,
            format!("an instruction of this function needs more than {count} {name}"),
        ))
    }

    /// Replaces the code with its spilled version, if there is one.
    fn adopt(&mut self, func: &mut Function, spills: Option<Spills>) -> Spills {
        if spills.is_some() {
            core::mem::swap(&mut func.insts, &mut self.spilled.insts);
            core::mem::swap(&mut func.blocks, &mut self.spilled.blocks);
            (func.virtual_sgprs, func.virtual_vgprs) = (self.spilled.virtual_sgprs, self.spilled.virtual_vgprs);
        }
        spills.unwrap_or_default()
    }

    /// Leaves slots as they are.
    fn make_real(&self, func: &mut Function) {
        let [scalars, vectors] = self.assignments.each_ref().map(|assignment| &assignment.registers[..]);
        let make_real = |operand: &mut Operand| match (operand.kind(), operand.number() as usize, operand.width()) {
            (Kind::Real, ..) | (.., 0) => {}
            (Kind::Scalar, number, width) => *operand = sgpr(scalars[number], width),
            (Kind::Vector, number, width) => *operand = vgpr(vectors[number].into(), width),
        };
        for inst in &mut func.insts {
            inst.dst.iter_mut().for_each(make_real);
            inst.src.iter_mut().for_each(make_real);
        }
    }
}

/// A function that leaves the stack pointer at the start of its frame needs no frame pointer.
fn address_frame_from_stack_pointer(func: &mut Function) {
    let sources = func.insts.iter_mut().flat_map(|inst| &mut inst.src);
    sources
        .filter(|source| **source == sgpr(FRAME_POINTER_SGPR, 1))
        .for_each(|source| *source = sgpr(STACK_POINTER_SGPR, 1));
}

/// Makes a buffer hold `len` copies of `value`.
fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    buffer.resize(len, value);
}
