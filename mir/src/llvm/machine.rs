//! What AMD's intrinsics provide: the launch's ids and sizes, and the operations across lanes.

use super::{Operand, Repr, Writer, link};
use crate::*;
use alloc::format;

// Offsets in the hidden arguments.
const BLOCK_COUNTS: u32 = 0;
const BLOCK_SIZES: u32 = 12;
const PRINTF_BUFFER: u32 = 72;
const DYNAMIC_SHARED_SIZE: u32 = 120;
/// For `s_getreg_b32`: the bits of the hardware id that name a compute unit, on RDNA and on the others.
const COMPUTE_UNIT_FIELD: [u32; 2] = [9 << 11 | 10 << 6 | 23, 7 << 11 | 8 << 6 | 4];
const NANOSECONDS_PER_TICK: u32 = 10;

impl Writer<'_> {
    pub(super) fn machine(&mut self, inst: &Inst) -> Option<Operand> {
        let [a, b, _] = inst.args;
        Some(match inst.op {
            Op::Special(special) => self.special(special),
            Op::Ballot => {
                let holds = self.integer(a);
                let mut mask = self.intrinsic(
                    if self.settings.wave64 { Repr::I64 } else { Repr::I32 },
                    "amdgcn.ballot.@",
                    &[&holds],
                );
                if let Some(first) = self.first_lane_of_warp() {
                    let first = self.convert(first, Repr::I64);
                    mask = self.binary("lshr", &mask, first.text);
                }
                self.convert(mask, Repr::I32)
            }
            Op::Shuffle => {
                let (data, lane) = (self.integer(a), self.integer(b));
                let mut lane = self.binary("and", &lane, 31);
                if let Some(first) = self.first_lane_of_warp() {
                    lane = self.binary("or", &lane, first.text);
                }
                let address = self.binary("shl", &lane, 2);
                self.intrinsic(Repr::I32, "amdgcn.ds.bpermute", &[&address, &data])
            }
            Op::WarpSync => self.barrier("wavefront", "amdgcn.wave.barrier"),
            Op::Barrier => self.barrier("workgroup", "amdgcn.s.barrier"),
            Op::Sleep => self.intrinsic(Repr::Void, "amdgcn.s.sleep", &[&Repr::I32.of(1)]),
            Op::Trap => self.intrinsic(Repr::Void, "trap", &[]),
            Op::Breakpoint => self.intrinsic(Repr::Void, "debugtrap", &[]),
            _ => return None,
        })
    }

    fn barrier(&mut self, scope: &str, name: &str) -> Operand {
        self.line(format_args!(r#"fence syncscope("{scope}") release"#));
        self.intrinsic(Repr::Void, name, &[]);
        self.define(Repr::Void, format_args!(r#"fence syncscope("{scope}") acquire"#))
    }

    fn lane_in_wave(&mut self) -> Operand {
        let all = Repr::I32.of(-1);
        let low = self.intrinsic(Repr::I32, "amdgcn.mbcnt.lo", &[&all, &Repr::I32.of(0)]);
        if self.settings.wave64 { self.intrinsic(Repr::I32, "amdgcn.mbcnt.hi", &[&all, &low]) } else { low }
    }

    /// `None` where a wave is one warp.
    fn first_lane_of_warp(&mut self) -> Option<Operand> {
        let lane = self.settings.wave64.then(|| self.lane_in_wave())?;
        Some(self.binary("and", &lane, 32))
    }

    fn special(&mut self, special: Special) -> Operand {
        let name = |kind: &str, axis: Axis| format!("amdgcn.{kind}.id.{}", ['x', 'y', 'z'][axis as usize]);
        match special {
            Special::ThreadId(axis) => self.intrinsic(Repr::I32, &name("workitem", axis), &[]),
            Special::BlockId(axis) => self.intrinsic(Repr::I32, &name("workgroup", axis), &[]),
            Special::BlockSize(axis) => self.hidden_argument(BLOCK_SIZES + 2 * axis as u32, 2),
            Special::GridSize(axis) => self.hidden_argument(BLOCK_COUNTS + 4 * axis as u32, 4),
            Special::LaneId => {
                let lane = self.lane_in_wave();
                self.binary("and", &lane, 31)
            }
            Special::KernelParameters => self.intrinsic(Repr::Pointer(4), "amdgcn.kernarg.segment.ptr", &[]),
            Special::DynamicSharedBase => self.dynamic_shared(),
            Special::DynamicSharedSize => {
                // LLVM only lists this argument for a kernel that uses dynamic shared memory.
                let memory = self.dynamic_shared();
                self.declarations.insert("declare void @llvm.donothing()\n".into());
                self.line(format_args!(r#"call void @llvm.donothing() [ "ExplicitUse"({memory}) ]"#));
                self.hidden_argument(DYNAMIC_SHARED_SIZE, 4)
            }
            Special::PrintfBuffer => {
                self.declarations.insert(link::PRINTS.into());
                self.hidden_argument(PRINTF_BUFFER, 8)
            }
            Special::ComputeUnit => self.intrinsic(
                Repr::I32,
                "amdgcn.s.getreg",
                &[&Repr::I32.of(COMPUTE_UNIT_FIELD[usize::from(self.settings.wave64)])],
            ),
            Special::Clock | Special::RealTime => {
                let ticks = self.intrinsic(Repr::I64, "readsteadycounter", &[]);
                self.binary("mul", &ticks, NANOSECONDS_PER_TICK)
            }
        }
    }

    fn dynamic_shared(&mut self) -> Operand {
        self.declarations.insert("@ptx.dynamic = external addrspace(3) global [0 x i8], align 16\n".into());
        Repr::pointer(Space::Shared).of("@ptx.dynamic")
    }

    fn hidden_argument(&mut self, offset: u32, bytes: u32) -> Operand {
        let arguments = self.intrinsic(Repr::Pointer(4), "amdgcn.implicitarg.ptr", &[]);
        let (address, repr) = (self.offset(&arguments, &Repr::I64.of(offset)), Repr::Integer(8 * bytes));
        let loaded = self.define(repr, format_args!("load {repr}, {address}, align {bytes}, !invariant.load !{{}}"));
        self.convert(loaded, Repr::Integer(8 * bytes.max(4)))
    }
}
