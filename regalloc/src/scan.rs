//! One pass over the code that gathers all that allocation needs to know about one file: the life of each dword
//! within each block, the tuples, the copies, and the uses of real registers.

use crate::file::{File, clobbers_early, hidden_source, is_slot, may_touch_more};
use crate::set::RegisterSet;
use alloc::vec::Vec;
use ptx2amd_isa::{self as isa, Op, Type, Unit};
use ptx2amd_isel::machine::{Function, Inst, Kind, Opcode, Operand};

pub const NONE: u32 = u32::MAX;
/// The value of a dword whose contents do not matter.
pub const UNDEFINED: u32 = u32::MAX - 1;

/// Copies in deeper loops count as no more important.
const DEEPEST_LOOP: usize = 7;

/// The life of a dword in one block, from a write or from the block's entry to the last read.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: u32,
    pub end: u32,
    pub block: u32,
    pub dword: u32,
    /// The dword's piece before this one.
    pub previous: u32,
    /// The piece that computed the contents, as far as copies show; or `UNDEFINED`.
    pub value: u32,
    pub is_live_in: bool,
}

#[derive(Clone, Copy)]
pub struct Dword {
    pub last: u32,
    pub first_write: u32,
    pub last_write: u32,
    pub leaves_its_block: bool,
    pub is_written_in_several_blocks: bool,
    /// Whether some operand spans this dword and the one before.
    pub is_joined: bool,
    /// Of an operand that starts here; 0 if none does.
    pub alignment: u8,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: u32,
    pub from: u32,
}

/// A result, and the pieces of its equally wide sources, best first. It may follow one that ends where it starts.
#[derive(Clone, Copy)]
pub struct Succession {
    pub result: u32,
    pub sources: [u32; 3],
}

/// A stretch in which the code itself keeps something in a real register.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub register: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Default)]
pub struct Scan {
    pub dwords: Vec<Dword>,
    /// In the order of the code.
    pub pieces: Vec<Piece>,
    /// By the depth of their loops.
    pub copies: [Vec<Move>; DEEPEST_LOOP + 1],
    pub successions: Vec<Succession>,
    /// Dwords, each with a real register that it is copied from or to.
    pub hints: Vec<(u32, u32)>,
    /// The first dwords of lane masks for which VCC would allow a shorter encoding.
    pub masks: Vec<u32>,
    /// The index and point of each instruction that reads a carry and discards its own.
    pub discarded_carries: Vec<(u32, u32)>,
    pub fixed: Vec<Fixed>,
    /// The real registers that the code names.
    pub named: RegisterSet,
    pub calls: Vec<u32>,
    /// For each real register, the point up to which `fixed` covers it.
    covered: Vec<u32>,
    block: u32,
    entry: u32,
}

impl Scan {
    pub fn run(&mut self, func: &Function, file: &File) {
        let unseen = Dword {
            last: NONE,
            first_write: NONE,
            last_write: NONE,
            leaves_its_block: false,
            is_written_in_several_blocks: false,
            is_joined: false,
            alignment: 0,
        };
        crate::refill(&mut self.dwords, file.virtual_count(func) as usize, unseen);
        crate::refill(&mut self.covered, RegisterSet::CAPACITY as usize, 0);
        self.pieces.clear();
        self.copies.iter_mut().for_each(Vec::clear);
        self.successions.clear();
        self.hints.clear();
        self.masks.clear();
        self.discarded_carries.clear();
        self.fixed.clear();
        self.calls.clear();
        self.named = RegisterSet::EMPTY;
        for (index, block) in func.blocks.iter().enumerate() {
            (self.block, self.entry) = (index as u32, block.insts.start + index as u32);
            for (inst, point) in func.insts[block.insts.range()].iter().zip(self.entry + 1..) {
                match inst.opcode {
                    Opcode::Copy if inst.dst[1] == Operand::NONE => self.copy(inst, file, point, block.loop_depth),
                    Opcode::Undefined if inst.dst[0].kind() == file.kind => {
                        self.write(inst.dst[0], file, point, UNDEFINED)
                    }
                    Opcode::Undefined => self.write_real(inst.dst[0], file, point),
                    _ => self.instruction(inst, file, point),
                }
            }
        }
        self.number_values();
    }

    /// The last comes first.
    #[inline]
    pub fn pieces_of(&self, dword: u32) -> impl Iterator<Item = &Piece> {
        let last = self.pieces.get(self.dwords[dword as usize].last as usize);
        core::iter::successors(last, |piece| self.pieces.get(piece.previous as usize))
    }

    #[inline]
    fn copy(&mut self, inst: &Inst, file: &File, point: u32, loop_depth: u16) {
        let (to, from) = (inst.dst[0], inst.src[0]);
        let is_virtual = |operand: Operand| operand.is(file.kind) && operand.width() > 0;
        if to.is(Kind::Vector) && from.is(Kind::Vector) && file.is_scalar() {
            return;
        }
        if is_virtual(from) {
            self.read(from, file, point);
            self.hints.extend(file.real_number(to).map(|register| (from.number(), register)));
        } else {
            self.read_real(from, file, point);
        }
        if !is_virtual(to) {
            return self.write_real(to, file, point);
        }
        let first = self.pieces.len();
        self.write(to, file, point, NONE);
        if is_virtual(from) {
            self.copies[DEEPEST_LOOP.min(loop_depth.into())].push(Move { to: to.number(), from: from.number() });
            for (piece, source) in self.pieces[first..].iter_mut().zip(&self.dwords[from.number() as usize..]) {
                piece.value = piece.value.min(source.last);
            }
        } else {
            self.hints.extend(file.real_number(from).map(|register| (to.number(), register)));
        }
    }

    /// Takes a short cut for what names no real register of the file, and touches none but its operands.
    #[inline(always)]
    fn instruction(&mut self, inst: &Inst, file: &File, point: u32) {
        let is_real = |operand: Operand| file.real_number(operand).is_some();
        let has_real = inst.src.iter().chain(&inst.dst).fold(false, |found, &operand| found | is_real(operand));
        let (Opcode::Machine(op), false) = (inst.opcode, has_real) else {
            return self.any_instruction(inst, file, point);
        };
        if may_touch_more(inst, op) {
            return self.any_instruction(inst, file, point);
        }
        let ([a, b, c, d], [result, second]) = (inst.src, inst.dst);
        let mut read = |source: Operand| {
            let piece = if source.is(file.kind) { self.read(source, file, point) } else { NONE };
            if source.width() == result.width() { piece } else { NONE }
        };
        let sources = [read(c), read(a), read(b)];
        read(d);
        self.write_results(inst, sources, file, point);
        let has_virtual = c.is(Kind::Scalar) | result.is(Kind::Scalar) | second.is(Kind::Scalar);
        if file.is_scalar() && has_virtual && op.info().unit == Unit::Valu {
            self.note_masks(inst, op, file, point);
        }
    }

    #[inline(always)]
    fn write_results(&mut self, inst: &Inst, sources: [u32; 3], file: &File, point: u32) {
        let [result, second] = inst.dst;
        if result.is(file.kind) {
            if sources[0] & sources[1] & sources[2] != NONE && result.width() > 0 {
                self.successions.push(Succession { result: self.pieces.len() as u32, sources });
            }
            self.write(result, file, point, NONE);
        }
        if second.is(file.kind) {
            self.write(second, file, point, NONE);
        }
    }

    #[inline(never)]
    fn any_instruction(&mut self, inst: &Inst, file: &File, point: u32) {
        let ([a, b, c, d], [result, second]) = (inst.src, inst.dst);
        let hidden = hidden_source(inst, file.target);
        // The addend comes first: a result in its place makes `v_fmac` of `v_fma`.
        let operands = [c, a, b, d, hidden, result, second, Operand::NONE];
        let has_real = operands.iter().fold(false, |found, &operand| found | file.real_number(operand).is_some());
        let virtuals = operands.iter().rfold(0, |bits, operand| bits << 1 | u32::from(operand.is(file.kind)));
        if inst.opcode == Opcode::Call {
            self.calls.push(point);
        }
        if virtuals == 0 && !has_real {
            return;
        }
        let (mut reads, writes) = (virtuals & 0b1_1111, virtuals >> 5);
        let is_early = (writes != 0 || has_real) && clobbers_early(inst, file.target);
        let end_of = |source: Operand| point + u32::from(is_early && source != result);
        let mut sources = [NONE; 8];
        while reads != 0 {
            let index = reads.trailing_zeros() as usize % 8;
            let (source, end) = (operands[index], end_of(operands[index]));
            let piece = self.read(source, file, end);
            if end > point {
                self.give_undefined_parts_a_value(source);
            } else if source.width() == result.width() {
                sources[index] = piece;
            }
            reads &= reads - 1;
        }
        if has_real {
            operands[..5].iter().for_each(|&source| self.read_real(source, file, end_of(source)));
            inst.dst.iter().for_each(|&dst| self.write_real(dst, file, point));
        }
        self.write_results(inst, [sources[0], sources[1], sources[2]], file, point);
        if file.is_scalar()
            && let Opcode::Machine(op) = inst.opcode
            && op.info().unit == Unit::Valu
        {
            self.note_masks(inst, op, file, point);
        }
    }

    /// A register that holds nothing must still stay clear of a result that is written early.
    fn give_undefined_parts_a_value(&mut self, source: Operand) {
        for dword in &self.dwords[source.number() as usize..][..source.width()] {
            if let Some(piece) = self.pieces.get_mut(dword.last_write as usize).filter(|it| it.value == UNDEFINED) {
                piece.value = dword.last_write;
            }
        }
    }

    #[inline]
    fn note_masks(&mut self, inst: &Inst, op: Op, file: &File, point: u32) {
        let info = op.info();
        let mut note = |operand: Operand, ty| {
            if ty == Type::Mask && operand.kind() == Kind::Scalar && file.target.has_short_form(op) {
                self.masks.push(operand.number());
            }
        };
        note(inst.src[2], info.src[2].ty);
        note(inst.dst[0], info.dst[0].ty);
        note(inst.dst[1], info.dst[1].ty);
        if info.src[2].ty == Type::Mask && inst.dst[1].as_real() == Some(isa::Operand::NULL) {
            self.discarded_carries.push((point - self.block - 1, point));
        }
    }

    fn note_tuple(&mut self, operand: Operand, file: &File) {
        let first = operand.number() as usize;
        self.dwords[first..][..operand.width()].iter_mut().skip(1).for_each(|dword| dword.is_joined = true);
        self.dwords[first].alignment = self.dwords[first].alignment.max(file.alignment(operand.width()) as u8);
    }

    /// Gives the piece of the first dword.
    #[inline(always)]
    fn read(&mut self, operand: Operand, file: &File, end: u32) -> u32 {
        if operand.width() == 1 { self.read_dword(operand.number(), end) } else { self.read_tuple(operand, file, end) }
    }

    fn read_tuple(&mut self, operand: Operand, file: &File, end: u32) -> u32 {
        if is_slot(operand) {
            return NONE;
        }
        self.note_tuple(operand, file);
        (0..operand.width() as u32).rfold(NONE, |_, position| self.read_dword(operand.number() + position, end))
    }

    #[inline(always)]
    fn read_dword(&mut self, number: u32, end: u32) -> u32 {
        let last = self.dwords[number as usize].last;
        match self.pieces.get_mut(last as usize) {
            Some(piece) if piece.block == self.block => piece.end = piece.end.max(end),
            _ => return self.read_at_entry(number, end),
        }
        last
    }

    fn read_at_entry(&mut self, number: u32, end: u32) -> u32 {
        let dword = &mut self.dwords[number as usize];
        if dword.last == NONE {
            // Nothing has written it, so any register will do.
            dword.alignment = dword.alignment.max(1);
            return NONE;
        }
        let previous = core::mem::replace(&mut dword.last, self.pieces.len() as u32);
        let (start, block, value) = (self.entry, self.block, dword.last_write);
        dword.leaves_its_block = true;
        self.pieces.push(Piece { start, end, block, dword: number, previous, value, is_live_in: true });
        dword.last
    }

    /// `value` is `UNDEFINED`, or `NONE` for a new one.
    #[inline(always)]
    fn write(&mut self, operand: Operand, file: &File, start: u32, value: u32) {
        match operand.width() {
            1 => self.write_dword(operand.number(), start, value),
            _ => self.write_tuple(operand, file, start, value),
        }
    }

    fn write_tuple(&mut self, operand: Operand, file: &File, start: u32, value: u32) {
        if !is_slot(operand) {
            self.note_tuple(operand, file);
            (0..operand.width() as u32)
                .for_each(|position| self.write_dword(operand.number() + position, start, value));
        }
    }

    #[inline(always)]
    fn write_dword(&mut self, number: u32, start: u32, value: u32) {
        let (dword, index) = (&mut self.dwords[number as usize], self.pieces.len() as u32);
        match self.pieces.get(dword.last_write as usize) {
            Some(earlier) => dword.is_written_in_several_blocks |= earlier.block != self.block,
            None => dword.first_write = index,
        }
        let (previous, block, value) = (dword.last, self.block, if value == NONE { index } else { value });
        (dword.last, dword.last_write) = (index, index);
        self.pieces.push(Piece { start, end: start + 1, block, dword: number, previous, value, is_live_in: false });
    }

    #[inline]
    fn read_real(&mut self, operand: Operand, file: &File, end: u32) {
        if let Some(first) = file.real_number(operand) {
            self.fix(first, operand.width(), None, end);
        }
    }

    #[inline]
    fn write_real(&mut self, operand: Operand, file: &File, point: u32) {
        if let Some(first) = file.real_number(operand) {
            self.fix(first, operand.width(), Some(point), point + 1);
        }
    }

    fn fix(&mut self, first: u32, width: usize, start: Option<u32>, end: u32) {
        for register in first..first + width as u32 {
            self.named.insert(register);
            let covered = core::mem::replace(&mut self.covered[register as usize], end);
            self.fixed.push(Fixed { register, start: start.unwrap_or(covered).min(end), end });
        }
    }

    /// Follows copies back to the piece that computed each value.
    ///
    /// Nothing is live around a loop that holds its first write, so two pieces with one value that are live together
    /// hold the result of the same execution. That does not hold for what several blocks write, once it has left them.
    fn number_values(&mut self) {
        for index in 0..self.pieces.len() {
            let piece = self.pieces[index];
            if piece.value < index as u32 {
                let value = self.pieces[piece.value as usize].value;
                let is_new = match piece.is_live_in {
                    true => self.dwords[piece.dword as usize].is_written_in_several_blocks,
                    false => value == UNDEFINED,
                };
                self.pieces[index].value = if is_new { index as u32 } else { value };
            }
        }
    }
}
