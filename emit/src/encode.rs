//! Writes each slot with its prefix, and resolves branches.

use crate::body::{AluWait, Body, Parts, Role, Slot, Span};
use crate::jumps::opposite;
use crate::{Code, Reference, Settings, free_sgprs};
use alloc::format;
use alloc::vec::Vec;
use ptx2amd_isa::{self as isa, EncodeError, Flags, Generation, Inst, Modifiers, Op, Op::*, Operand, Problem, Target};
use ptx2amd_isel::machine::Symbol;
use ptx2amd_mir::{Error, ErrorKind};

/// `hwreg(HW_REG_MODE, 0, 8)`.
const MODE_LOW_BYTE: i32 = 1 | 7 << 11;
const DEALLOCATE_VGPRS: i32 = 3;
/// The wait states that one `s_nop` gives on every generation.
const LONGEST_NOP: u8 = 8;
/// The most dwords by which a long branch exceeds a short one.
const LONG_BRANCH_GROWTH: i64 = 11;

#[derive(Clone, Copy)]
struct Branch {
    /// The dword that holds the distance, and the one from which that counts.
    at: u32,
    origin: u32,
    block: u32,
}

#[derive(Default)]
pub struct Encoder {
    words: Vec<u32>,
    /// Where each block starts, and how many branches come before it.
    starts: Vec<(u32, u32)>,
    branches: Vec<Branch>,
    /// By branch. It is empty while all are short.
    is_long: Vec<bool>,
}

impl Encoder {
    pub fn run(&mut self, body: &Body, symbols: &[Symbol], settings: Settings, code: &mut Code) -> Result<(), Error> {
        self.is_long.clear();
        self.write(body, symbols, settings, code)?;
        if self.branches.iter().any(|&branch| i16::try_from(self.distance(branch)).is_err()) {
            if code.registers.sgprs > free_sgprs(settings.target) {
                return Err(Error::new(
                    ErrorKind::Internal,
                    body.slots[0].location,
                    "no SGPRs are left for a long branch",
                ));
            }
            code.registers.sgprs = settings.target.addressable_sgprs();
            // One more pass is enough if every branch allows for the growth of all those that it spans.
            for (&branch, index) in self.branches.iter().zip(0..) {
                let spanned = i64::from(self.starts[branch.block as usize].1) - index;
                self.is_long.push(i16::try_from(self.distance(branch) + spanned * LONG_BRANCH_GROWTH).is_err());
            }
            self.write(body, symbols, settings, code)?;
        }
        for (index, &branch) in self.branches.iter().enumerate() {
            let (distance, at) = (self.distance(branch), branch.at as usize);
            if self.is_long.get(index) == Some(&true) {
                self.words[at] = (4 * distance) as u32;
            } else {
                self.words[at] |= u32::from(distance as u16);
            }
        }
        code.bytes = alloc::vec![0; 4 * self.words.len()];
        code.bytes.as_chunks_mut().0.iter_mut().zip(&self.words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        Ok(())
    }

    fn distance(&self, branch: Branch) -> i64 {
        i64::from(self.starts[branch.block as usize].0) - i64::from(branch.origin)
    }

    fn write(&mut self, body: &Body, symbols: &[Symbol], settings: Settings, code: &mut Code) -> Result<(), Error> {
        self.words.clear();
        self.starts.clear();
        self.branches.clear();
        code.references.clear();
        code.lines.clear();
        let mut writer =
            Writer { encoder: self, target: settings.target, verify: settings.verify, symbols, code, origin: 0 };
        for block in &body.blocks {
            writer.encoder.starts.push((writer.position(), writer.encoder.branches.len() as u32));
            let mut rest = &body.slots[block.range()];
            while let Some(slot) = rest.first() {
                let (bundle, start) = (&rest[..slot.bundle_length()], 4 * writer.position());
                writer.bundle(bundle).map_err(|error| {
                    let message = format!("cannot encode `{}`: {error}", slot.inst.display(settings.target));
                    Error::new(ErrorKind::Internal, slot.location, message)
                })?;
                if settings.lines && 4 * writer.position() > start {
                    writer.code.lines.push((start, slot.location));
                }
                rest = &rest[bundle.len()..];
            }
        }
        code.lines.dedup_by_key(|line| line.1);
        Ok(())
    }
}

struct Writer<'a> {
    encoder: &'a mut Encoder,
    target: Target,
    verify: bool,
    symbols: &'a [Symbol],
    code: &'a mut Code,
    /// The position that the last `s_getpc_b64` gave.
    origin: u32,
}

type Written = Result<(), EncodeError>;

impl Writer<'_> {
    fn verifies(&self) -> bool {
        cfg!(any(feature = "verify", debug_assertions)) && self.verify
    }

    fn position(&self) -> u32 {
        self.encoder.words.len() as u32
    }

    fn put(&mut self, inst: &Inst) -> Written {
        if self.verifies() {
            return isa::encode(self.target, inst, &mut self.encoder.words);
        }
        isa::encode_legal(self.target, inst, &mut self.encoder.words);
        Ok(())
    }

    fn immediate(&mut self, op: Op, value: i32) -> Written {
        if self.verifies() {
            return self.put(&Inst::immediate(op, value));
        }
        self.encoder.words.push(isa::encode_control(self.target, op, value as u16));
        Ok(())
    }

    #[inline]
    fn bundle(&mut self, bundle: &[Slot]) -> Written {
        let slot = &bundle[0];
        if self.verifies() {
            bundle.iter().try_for_each(|slot| check_spans(slot, self.target))?;
        }
        if !slot.prefix.parts.is_empty() {
            self.prefix(slot)?;
        }
        match slot.role {
            Role::FallThrough | Role::Await(_) => {}
            Role::Branch => self.branch(slot.op(), slot.inst.literal)?,
            Role::AddressLow | Role::AddressHigh => {
                self.put(&slot.inst)?;
                self.code.references.push(Reference {
                    offset: 4 * (self.position() - 1),
                    origin: 4 * self.origin,
                    symbol: self.symbols[slot.inst.literal as usize],
                    high_half: slot.role == Role::AddressHigh,
                });
            }
            Role::Plain | Role::Boundary => match bundle {
                [x, y] if self.verifies() => isa::encode_dual(self.target, &x.inst, &y.inst, &mut self.encoder.words)?,
                [x, y] => isa::encode_legal_dual(self.target, &x.inst, &y.inst, &mut self.encoder.words),
                _ => {
                    self.put(&slot.inst)?;
                    if slot.op() == s_getpc_b64 {
                        self.origin = self.position();
                    }
                }
            },
        }
        Ok(())
    }

    fn prefix(&mut self, slot: &Slot) -> Written {
        let prefix = &slot.prefix;
        let (has, mode) = (|part| prefix.parts.contains(part), i32::from(prefix.mode));
        if has(Parts::WAIT) {
            let mut written = Ok(());
            prefix.wait.instructions(self.target, |inst| written = written.and(self.put(&inst)));
            written?;
        }
        if has(Parts::NOPS) {
            for left in (1..=prefix.nops).rev().step_by(LONGEST_NOP.into()) {
                self.immediate(s_nop, i32::from(left.min(LONGEST_NOP)) - 1)?;
            }
        }
        if self.target.is_rdna() {
            if has(Parts::ROUNDING) {
                self.immediate(s_round_mode, mode & 15)?;
            }
            if has(Parts::DENORMALS) {
                self.immediate(s_denorm_mode, mode >> 4)?;
            }
        } else if has(Parts::MODE) {
            let switch = Inst::new(s_setreg_imm32_b32, &[], &[Operand::LITERAL]).with_literal(prefix.mode.into());
            self.put(&switch.with_mods(Modifiers::offset(MODE_LOW_BYTE)))?;
        }
        if has(Parts::ALU_WAIT) {
            self.alu_wait(prefix.alu_wait)?;
        }
        if has(Parts::SPACER) {
            self.put(&spacer(slot).shortest(self.target))?;
        }
        if has(Parts::RELEASE) {
            self.immediate(s_nop, 0)?;
            self.immediate(s_sendmsg, DEALLOCATE_VGPRS)?;
        }
        if has(Parts::DELAY) {
            self.immediate(s_delay_alu, prefix.delay.into())?;
        }
        if has(Parts::CLAUSE) {
            self.immediate(s_clause, i32::from(prefix.clause_length) - 1)?;
        }
        Ok(())
    }

    fn alu_wait(&mut self, wait: AluWait) -> Written {
        self.immediate(s_waitcnt_depctr, i32::from(!wait.bits()))
    }

    fn branch(&mut self, op: Op, block: u32) -> Written {
        let start = self.position();
        if self.encoder.is_long.get(self.encoder.branches.len()) != Some(&true) {
            self.encoder.branches.push(Branch { at: start, origin: start + 1, block });
            return self.immediate(op, 0);
        }
        if op != s_branch {
            self.immediate(opposite(op), 0)?;
        }
        self.long_jump(block)?;
        if op != s_branch {
            self.encoder.words[start as usize] |= self.position() - start - 1;
        }
        Ok(())
    }

    fn long_jump(&mut self, block: u32) -> Written {
        let low = Operand::sgpr(free_sgprs(self.target));
        let (high, is_gfx12) = (low.offset(1), self.target.generation() == Generation::Gfx12);
        let is_backward = (block as usize) < self.encoder.starts.len();
        self.put(&Inst::new(s_getpc_b64, &[low], &[]))?;
        let origin = self.position();
        if is_gfx12 {
            self.alu_wait(AluWait::SCALAR_TO_SGPR)?;
            self.put(&Inst::new(s_sext_i32_i16, &[high], &[high]))?;
        }
        // The literal is patched later. Until then it must not look like an inline constant.
        self.put(&Inst::new(s_add_u32, &[low], &[low, Operand::LITERAL]).with_literal(1 << 20))?;
        self.encoder.branches.push(Branch { at: self.position() - 1, origin, block });
        if is_gfx12 {
            self.alu_wait(AluWait::SCALAR_TO_SGPR)?;
        }
        let sign = Operand::int(-i64::from(is_backward)).unwrap_or_default();
        self.put(&Inst::new(s_addc_u32, &[high], &[high, sign]))?;
        if is_gfx12 {
            self.alu_wait(AluWait::SCALAR_TO_SGPR)?;
        }
        self.put(&Inst::new(s_setpc_b64, &[], &[low]))
    }
}

/// A `v_nop` does not part a `v_cmpx` from a `v_permlane`. That takes a move, of a register that no load is to write.
fn spacer(slot: &Slot) -> Inst {
    let register = match slot.role {
        Role::Boundary => Operand::vgpr(0),
        Role::Plain if !slot.is(Flags::MATRIX) => slot.inst.src[0],
        _ => return Inst::new(v_nop, &[], &[]),
    };
    Inst::new(v_mov_b32, &[register], &[register])
}

/// The waits and hazards go by the widths in the machine IR, which must cover those of the instruction table.
fn check_spans(slot: &Slot, target: Target) -> Written {
    let table = Slot::new(slot.inst, slot.role, slot.location, target);
    let uncovered = |wanted: &[Span], known: &[Span]| {
        let is_covered = |span: &Span| known.iter().any(|known| known.first <= span.first && span.last <= known.last);
        wanted
            .iter()
            .position(|span| (span.is_scalar() || span.is_vector()) && !is_covered(span))
            .map(|index| index as u8)
    };
    let problem = uncovered(&table.reads, &slot.reads).map(Problem::Source);
    let problem = problem.or(uncovered(&table.writes, &slot.writes).map(Problem::Destination));
    problem.map_or(Ok(()), |problem| Err(EncodeError { op: slot.op(), problem }))
}
