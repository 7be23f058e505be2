//! What selection must know ahead: how often values are used, which will be in VGPRs, and what the function reads.

use super::*;
use ptx2amd_mir::{FloatOp, Ordering, Size, Space, Special};

/// Rounds of carrying "in a VGPR" round back edges. A parameter that is missed only costs a `v_readfirstlane_b32`.
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Entry {
    block: Block,
    /// Saturates.
    uses: u8,
    in_vgprs: bool,
    /// Its instruction covers an operand's too, which would come back if it were folded in turn.
    is_fused: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    entries: Vec<Entry>,
    pub needs: inputs::Needs,
    /// The first block in which global memory may differ from what the scalar cache holds, and from which instruction.
    first_change: Option<(Block, usize)>,
    /// Whether any thread may have written global memory, or seen another's writes, before some barrier.
    pub writes_before_barrier: bool,
    pub reads_mutable_memory: bool,
}

impl Survey {
    pub fn uses(&self, value: Value) -> u8 {
        self.entries[value.index()].uses
    }

    pub fn is_foldable(&self, value: Value) -> bool {
        self.uses(value) == 1 && !self.entries[value.index()].is_fused
    }

    pub fn mark_fused(&mut self, value: Value) {
        self.entries[value.index()].is_fused = true;
    }

    pub fn block(&self, value: Value) -> Block {
        self.entries[value.index()].block
    }

    /// Binding for parameters and loads, and a forecast for other values.
    pub fn in_vgprs(&self, value: Value) -> bool {
        self.entries[value.index()].in_vgprs
    }

    pub fn run(&mut self, input: Input) {
        self.entries.clear();
        self.entries
            .resize(input.func.insts.len(), Entry { block: Block::new(0), uses: 0, in_vgprs: false, is_fused: false });
        self.needs = inputs::Needs::default();
        (self.first_change, self.writes_before_barrier, self.reads_mutable_memory) = (None, false, false);
        self.count_uses(input);
        for _ in 0..ROUNDS {
            if !self.choose_files(input) {
                break;
            }
        }
    }

    fn count_uses(&mut self, input: Input) {
        let func = input.func;
        // A called function knows nothing of what came before it.
        let mut first_write = input.kernel.is_none().then_some(Block::new(0));
        self.first_change = first_write.map(|block| (block, 0));
        self.reads_mutable_memory = input.kernel.is_none();
        let (mut outermost, mut last_barrier) = (None::<Block>, None);
        for (block, data) in func.blocks.iter() {
            outermost = outermost.filter(|&header| block <= input.layout.latch(header));
            outermost = outermost.or(input.layout.innermost_loop(block));
            for (index, &value) in func.block_insts(block).iter().enumerate() {
                self.entries[value.index()].block = block;
                let inst = &func[value];
                inst.fixed_args().for_each(|operand| self.count(operand));
                if inst.op.has_list() {
                    func.list(inst.list()).iter().for_each(|&operand| self.count(operand));
                }
                self.needs.note(input, inst);
                let writes = changes_global_memory(inst.op);
                if writes || matches!(inst.op, Op::Barrier) {
                    self.first_change.get_or_insert(outermost.map_or((block, index), |header| (header, 0)));
                }
                match inst.op {
                    _ if writes => first_write = first_write.or(Some(outermost.unwrap_or(block))),
                    Op::Load(access) => {
                        self.reads_mutable_memory |= matches!(access.space, Space::Global | Space::Generic)
                    }
                    Op::Image(image) => self.reads_mutable_memory |= !image.has_sampler(),
                    Op::Barrier => {
                        last_barrier = Some(block);
                        self.writes_before_barrier |= first_write.is_some();
                    }
                    _ => {}
                }
                // A later write in a loop comes before the loop's barriers too.
                self.writes_before_barrier |= writes && outermost.is_some() && last_barrier >= outermost;
            }
            match data.terminator {
                mir::Terminator::Branch(condition, _) => self.count(condition),
                mir::Terminator::Return(results) => func.list(results).iter().for_each(|&result| self.count(result)),
                _ => {}
            }
            data.terminator.edges().iter().flat_map(|edge| func.list(edge.args)).for_each(|&arg| self.count(arg));
        }
        // A callee may have barriers of its own.
        self.writes_before_barrier |= self.needs.calls;
    }

    #[inline]
    fn count(&mut self, value: Value) {
        let uses = &mut self.entries[value.index()].uses;
        *uses = uses.saturating_add(1);
    }

    /// Gives whether a loop's parameter moved to the VGPRs.
    fn choose_files(&mut self, input: Input) -> bool {
        let (func, mut changed) = (input.func, false);
        for (block, data) in func.blocks.iter() {
            for (index, &value) in func.block_insts(block).iter().enumerate() {
                if !self.in_vgprs(value) {
                    let unchanged = self.first_change.is_none_or(|first| (block, index) < first);
                    self.entries[value.index()].in_vgprs = self.needs_vgprs(input, value, unchanged);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in func.block_insts(edge.block).iter().zip(func.list(edge.args)) {
                    if self.in_vgprs(arg) && !self.in_vgprs(param) && func[param].ty != Type::BOOL {
                        self.entries[param.index()].in_vgprs = true;
                        changed |= edge.block <= block;
                    }
                }
            }
        }
        changed
    }

    #[inline]
    fn needs_vgprs(&self, input: Input, value: Value, memory_is_unchanged: bool) -> bool {
        let inst = &input.func[value];
        if inst.ty == Type::BOOL {
            // Lanes that arrive at different times cannot share the writing of a mask.
            return matches!(inst.op, Op::Param) && input.uniformity.has_parked_lanes(self.block(value));
        }
        if input.uniformity.is_divergent(value) {
            return true;
        }
        let from_vgprs = || inst.fixed_args().any(|arg| self.in_vgprs(arg) && input.func[arg].ty != Type::BOOL);
        match inst.op {
            Op::Load(access) => {
                let is_stable =
                    access.space == Space::Constant || (access.space == Space::Global && memory_is_unchanged);
                let is_aligned = access.size == Size::Whole || inputs::is_parameter(input.func, inst);
                !(is_stable && is_aligned && access.ordering == Ordering::Weak) || from_vgprs()
            }
            // Integer division goes through these, and its result is worth having in an SGPR.
            Op::Float(FloatOp::ToSigned | FloatOp::ToUnsigned, _) | Op::Ballot => false,
            Op::Float(FloatOp::Neg | FloatOp::Abs | FloatOp::CopySign, _) => from_vgprs(),
            Op::Float(op, mode) => float::scalar_op(input.target, op, mode).is_none() || from_vgprs(),
            Op::Shuffle => input.uniformity.is_divergent(inst.args[1]) && self.in_vgprs(inst.args[0]),
            Op::PermuteBytes | Op::Dot4 { .. } | Op::AddWithCarry | Op::SubWithBorrow => true,
            Op::AddSaturatingS | Op::SubSaturatingS => true,
            Op::Special(Special::ThreadId(_)) => false,
            _ => from_vgprs(),
        }
    }
}

/// Whether the thread writes global memory, or may come to see what another has written.
fn changes_global_memory(op: Op) -> bool {
    match op {
        Op::Store(access) | Op::Atomic(_, access) | Op::Load(access) => {
            let synchronizes = !matches!(access.ordering, Ordering::Weak | Ordering::Relaxed);
            let is_global = matches!(access.space, Space::Global | Space::Generic);
            synchronizes || (is_global && (access.ordering != Ordering::Weak || !matches!(op, Op::Load(_))))
        }
        Op::WarpSync | Op::Barrier | Op::Sleep | Op::Trap | Op::Breakpoint => false,
        op => op.has_effect(),
    }
}
