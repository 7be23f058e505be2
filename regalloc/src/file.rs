//! One register file, and what instructions do to registers beyond reading sources and writing destinations.

use crate::set::RegisterSet;
use ptx2amd_isa::{self as isa, Flags, Op, Setting, Target, Unit};
use ptx2amd_isel::machine::{FIRST_SAVED_SGPR, FIRST_SAVED_VGPR, Function, Inst, Kind, Opcode, Operand, Traits};

/// VCC's number among the SGPRs.
pub const VCC: u32 = isa::Operand::VCC.index() as u32;

#[derive(Clone, Copy)]
pub struct File {
    /// `Scalar` or `Vector`.
    pub kind: Kind,
    pub target: Target,
    /// The registers that may be given out.
    pub usable: RegisterSet,
}

impl File {
    #[inline]
    pub fn is_scalar(&self) -> bool {
        self.kind == Kind::Scalar
    }

    pub fn virtual_count(&self, func: &Function) -> u32 {
        if self.is_scalar() { func.virtual_sgprs } else { func.virtual_vgprs }
    }

    pub fn virtual_register(&self, number: u32, width: usize) -> Operand {
        if self.is_scalar() { Operand::scalar(number, width) } else { Operand::vector(number, width) }
    }

    /// A spill slot, which only a `Copy` names. It has no width, so nothing takes it for a register.
    pub fn slot(&self, number: u32) -> Operand {
        self.virtual_register(number, 0)
    }

    /// The number of a real register of this file. VCC counts as two SGPRs.
    #[inline]
    pub fn real_number(&self, operand: Operand) -> Option<u32> {
        let (first, count) = if self.is_scalar() { (0, VCC + 2) } else { (isa::Operand::vgpr(0).index() as u32, 256) };
        let number = operand.real_index().wrapping_sub(first);
        (number < count).then_some(number)
    }

    #[inline]
    pub fn alignment(&self, width: usize) -> u32 {
        if self.is_scalar() {
            self.target.sgpr_alignment(width as u32)
        } else {
            self.target.vgpr_alignment(width as u32)
        }
    }

    pub fn clobbered_by_calls(&self) -> RegisterSet {
        match self.is_scalar() {
            true => RegisterSet::below(FIRST_SAVED_SGPR.into()) | RegisterSet::range(VCC..VCC + 2),
            false => RegisterSet::below(FIRST_SAVED_VGPR.into()),
        }
    }
}

#[inline]
pub fn is_slot(operand: Operand) -> bool {
    operand.kind() != Kind::Real && operand.width() == 0
}

pub fn is_constant(operand: Operand) -> bool {
    operand.as_real().is_some_and(isa::Operand::is_constant)
}

pub fn sgpr(number: impl Into<u32>, width: usize) -> Operand {
    Operand::real(isa::Operand::from_index(number.into() as usize), width)
}

pub fn vgpr(number: u32, width: usize) -> Operand {
    Operand::real(isa::Operand::vgpr(number), width)
}

/// A quick test that covers `clobbers_early` and `hidden_source` on every target.
#[inline]
pub fn may_touch_more(inst: &Inst, op: Op) -> bool {
    inst.traits.intersects(Traits::EARLY_CLOBBER | Traits::KEEPS_DESTINATION)
        | op.info().is(Flags::EARLY_CLOBBER | Flags::READS_VCC)
        | (op.info().unit == Unit::Smem)
}

/// Whether the results must stay clear of all sources but one that is the same operand as `dst[0]`.
#[inline]
pub fn clobbers_early(inst: &Inst, target: Target) -> bool {
    inst.traits.contains(Traits::EARLY_CLOBBER)
        || match inst.opcode {
            Opcode::Machine(Op::v_mad_u64_u32 | Op::v_mad_i64_i32) => target.has_mad64_overlap_bug(),
            // A scalar load that is replayed after a page fault reads its address again.
            Opcode::Machine(op) if op.info().unit == Unit::Smem => matches!(target.xnack(), Setting::Any | Setting::On),
            Opcode::Machine(op) => op.info().is(Flags::EARLY_CLOBBER),
            _ => false,
        }
}

/// The register that an instruction reads without having it among its sources, or `NONE`.
#[inline]
pub fn hidden_source(inst: &Inst, target: Target) -> Operand {
    match inst.opcode {
        _ if inst.traits.contains(Traits::KEEPS_DESTINATION) => inst.dst[0],
        Opcode::Machine(op) if op.info().is(Flags::READS_VCC) => sgpr(VCC, target.mask_dwords() as usize),
        _ => Operand::NONE,
    }
}
