//! Literals and constant expressions, evaluated by PTX's rules while they are parsed.

use winnow::stream::Stream;

use super::token::{self, Input, advance, blank, eat, expect, expected, is_word_byte, offset, peek, peek_at, run};
use super::types::Type;
use crate::error::{Result, invalid, limit};
use crate::limits::EXPRESSION_DEPTH;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// The bits of a `0f` literal.
    Single(u32),
    Double(f64),
}
use Constant::{Double, Signed, Single, Unsigned};

impl Constant {
    pub fn integer(self) -> Option<u64> {
        match self {
            Signed(value) => Some(value as u64),
            Unsigned(value) => Some(value),
            Single(_) | Double(_) => None,
        }
    }

    /// The constant's bits where a value of `bits` bits is needed. As in ptxas, a `0f` literal is never widened.
    #[inline]
    pub fn to_bits(self, bits: u32) -> u64 {
        match self {
            Signed(value) => value as u64,
            Unsigned(value) => value,
            Single(single) => single.into(),
            Double(value) if bits == 32 => (value as f32).to_bits().into(),
            Double(value) => value.to_bits(),
        }
    }

    fn with_sign(value: u64, unsigned: bool) -> Constant {
        if unsigned { Unsigned(value) } else { Signed(value as i64) }
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Unsigned(_))
    }
}

pub const WARP_SIZE_NAME: &[u8] = b"WARP_SZ";

/// Whether a constant expression starts here, rather than a name with an optional `!` or `-`.
pub fn starts_constant(input: &Input) -> bool {
    let mut ahead = *input;
    let _ = eat(&mut ahead, b'!') || eat(&mut ahead, b'-');
    !token::starts_name(peek(&ahead)) || starts_warp_size(&ahead)
}

pub fn starts_warp_size(input: &Input) -> bool {
    input.starts_with(WARP_SIZE_NAME) && !is_word_byte(peek_at(input, WARP_SIZE_NAME.len()))
}

#[inline]
pub fn expression(input: &mut Input) -> Result<Constant> {
    // Nearly every expression is one literal.
    if peek(input).is_ascii_digit() {
        let value = literal(input)?;
        return if matches!(peek(input), b',' | b';' | b']' | b'}') { Ok(value) } else { finish(input, value, 0) };
    }
    nested(input, 0)
}

pub fn integer(input: &mut Input) -> Result<u64> {
    let at = offset(input);
    expression(input)?.integer().ok_or_else(|| invalid!(at, "expected an integer, found a floating-point constant"))
}

/// An integer literal, where an operator must not be taken for more of it, as in `%r<8>`.
pub fn count(input: &mut Input) -> Result<u64> {
    let start = *input;
    match peek(input) {
        b'0'..=b'9' => literal(input)?.integer(),
        b'W' if starts_warp_size(input) => unary(input, 0)?.integer(),
        _ => None,
    }
    .ok_or_else(|| expected(&start, "an integer"))
}

/// The number that eight bytes of text start with, unless it has a leading zero, and how many digits it has.
/// No branch depends on that count, which cannot be predicted.
#[inline(always)]
pub fn short_decimal(text: u64) -> Option<(u64, usize)> {
    const ONES: u64 = u64::MAX / 0xff;
    let digits = text ^ (ONES * u64::from(b'0'));
    let length = ((digits.wrapping_add(ONES * (0x80 - 10)) | digits) & ONES << 7).trailing_zeros() / 8;
    if length == 0 || (length > 1 && digits as u8 == 0) {
        return None;
    }
    let pairs = (digits << (64 - 8 * length)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, length as usize))
}

#[inline]
fn literal(input: &mut Input) -> Result<Constant> {
    // Most are short decimal numbers.
    let (mut length, mut number) = (0, 0);
    while length < 18 && peek_at(input, length).is_ascii_digit() {
        number = 10 * number + i64::from(input[length] - b'0');
        length += 1;
    }
    let next = peek_at(input, length);
    if is_word_byte(next) || next == b'.' || (length > 1 && input[0] == b'0') {
        return any_literal(input);
    }
    advance(input, length);
    Ok(Signed(number))
}

fn any_literal(input: &mut Input) -> Result<Constant> {
    let start = *input;
    let value = match (peek(input), peek_at(input, 1) | 0x20) {
        (b'0', b'f') => hexadecimal_float(input, 8).map(|bits| Single(bits as u32)),
        (b'0', b'd') => hexadecimal_float(input, 16).map(|bits| Double(f64::from_bits(bits))),
        (b'0', b'x') => digits(input, 2, 16),
        (b'0', b'b') => digits(input, 2, 2),
        (first, _) => {
            let value = digits(input, 0, if first == b'0' { 8 } else { 10 });
            if matches!(peek(input), b'.' | b'e' | b'E' | b'8' | b'9') {
                *input = start;
                decimal_float(input)
            } else {
                value
            }
        }
    };
    match value {
        Some(value) if !is_word_byte(peek(input)) => {
            blank(input);
            Ok(value)
        }
        _ => Err(expected(&start, malformed_literal_hint(&start))),
    }
}

fn malformed_literal_hint(input: &Input) -> &'static str {
    match (peek(input), peek_at(input, 1) | 0x20) {
        (b'0', b'f') => "`0f` and eight hexadecimal digits",
        (b'0', b'd') => "`0d` and sixteen hexadecimal digits",
        _ => "a number that fits in 64 bits",
    }
}

#[inline]
fn digit_value(byte: u8) -> u64 {
    u64::from(byte & 15) + 9 * u64::from(byte >> 6)
}

fn hexadecimal_float(input: &mut Input, length: usize) -> Option<u64> {
    input.next_slice(2);
    let digits = run(input, |byte| byte.is_ascii_hexdigit());
    (digits.len() == length).then(|| digits.iter().fold(0, |bits, &digit| bits << 4 | digit_value(digit)))
}

#[inline]
fn digits(input: &mut Input, prefix: usize, radix: u32) -> Option<Constant> {
    input.next_slice(prefix);
    let digits = run(input, |byte| (byte as char).is_digit(radix));
    let value =
        digits.iter().try_fold(0u64, |sum, &digit| sum.checked_mul(radix.into())?.checked_add(digit_value(digit)));
    let suffix = peek(input) == b'U';
    input.next_slice(usize::from(suffix));
    value.filter(|_| !digits.is_empty()).map(|value| Constant::with_sign(value, suffix || value >> 63 != 0))
}

#[cold]
fn decimal_float(input: &mut Input) -> Option<Constant> {
    use winnow::Parser;
    use winnow::ascii::digit0;
    use winnow::combinator::opt;
    use winnow::token::one_of;
    let exponent = (one_of(b"eE"), opt(one_of(b"+-")), digit0);
    let scanned: winnow::Result<_, winnow::error::EmptyError> =
        (digit0, opt((b'.', digit0)), opt(exponent)).take().parse_next(input);
    let text = scanned.ok().filter(|text| !text.iter().all(u8::is_ascii_digit))?;
    core::str::from_utf8(text).ok()?.parse().ok().filter(|value: &f64| value.is_finite()).map(Double)
}

fn nested(input: &mut Input, depth: u32) -> Result<Constant> {
    let first = unary(input, depth)?;
    finish(input, first, depth)
}

/// Parses the rest of an expression whose first operand is known.
fn finish(input: &mut Input, first: Constant, depth: u32) -> Result<Constant> {
    let condition = binary(input, first, 0, depth)?;
    let at = offset(input);
    if !eat(input, b'?') {
        return Ok(condition);
    }
    let if_true = nested(input, depth + 1)?;
    expect(input, b':')?;
    let if_false = nested(input, depth + 1)?;
    let chosen = if need_integer(condition, at)? != 0 { if_true } else { if_false };
    if !matches!((if_true, if_false), (Double(_), Double(_))) {
        need_integer(if_true, at).and(need_integer(if_false, at))?;
    }
    // As in ptxas, the other branch has no say in the sign.
    Ok(chosen)
}

fn need_integer(value: Constant, at: u32) -> Result<u64> {
    value
        .integer()
        .ok_or_else(|| invalid!(at, "this operator needs integers, or two `.f64` constants if it can take them"))
}

fn unary(input: &mut Input, depth: u32) -> Result<Constant> {
    let (at, first) = (offset(input), peek(input));
    if depth > EXPRESSION_DEPTH {
        return Err(limit!(at, "a constant expression is nested more than {EXPRESSION_DEPTH} deep"));
    }
    match first {
        b'0'..=b'9' => return literal(input),
        b'.' if peek_at(input, 1).is_ascii_digit() => return literal(input),
        b'W' if starts_warp_size(input) => {
            advance(input, WARP_SIZE_NAME.len());
            return Ok(Signed(32));
        }
        b'(' | b'+' | b'-' | b'!' | b'~' => advance(input, 1),
        _ => return Err(expected(input, "an operand")),
    }
    if first == b'(' {
        let cast = token::dotted_if(input, |word| Type::find(word).filter(|ty| matches!(ty, Type::S64 | Type::U64)));
        let Some(cast) = cast else {
            let value = nested(input, depth + 1)?;
            return expect(input, b')').map(|()| value);
        };
        expect(input, b')')?;
        return Ok(Constant::with_sign(need_integer(unary(input, depth + 1)?, at)?, cast == Type::U64));
    }
    Ok(match (first, unary(input, depth + 1)?) {
        (b'+', value @ Double(_)) => value,
        (b'-', Double(value)) => Double(-value),
        (b'+', value) => Constant::with_sign(need_integer(value, at)?, value.is_unsigned()),
        (b'-', value) => Constant::with_sign(need_integer(value, at)?.wrapping_neg(), value.is_unsigned()),
        (b'!', value) => Signed((need_integer(value, at)? == 0).into()),
        (_, value) => Unsigned(!need_integer(value, at)?),
    })
}

/// The next binary operator, padded with a space, and its precedence.
fn operator(input: &Input) -> Option<([u8; 2], u8)> {
    let pair = [peek(input), peek_at(input, 1)];
    let single = [pair[0], b' '];
    Some(match &pair {
        b"||" => (pair, 1),
        b"&&" => (pair, 2),
        b"==" | b"!=" => (pair, 6),
        b"<=" | b">=" => (pair, 7),
        b"<<" | b">>" => (pair, 8),
        b"/*" => return None,
        [b'%', next] if is_word_byte(*next) && !next.is_ascii_digit() => return None,
        [b'|', _] => (single, 3),
        [b'^', _] => (single, 4),
        [b'&', _] => (single, 5),
        [b'<' | b'>', _] => (single, 7),
        [b'+' | b'-', _] => (single, 9),
        [b'*' | b'/' | b'%', _] => (single, 10),
        _ => return None,
    })
}

fn binary(input: &mut Input, mut left: Constant, above: u8, depth: u32) -> Result<Constant> {
    while let Some((symbol, precedence)) = operator(input).filter(|&(_, precedence)| precedence > above) {
        let at = offset(input);
        advance(input, if symbol[1] == b' ' { 1 } else { 2 });
        let first = unary(input, depth + 1)?;
        let right = binary(input, first, precedence, depth + 1)?;
        if matches!(&symbol, b"/ " | b"% ") && matches!(right, Signed(0) | Unsigned(0) | Double(0.0)) {
            return Err(invalid!(at, "division by zero in a constant expression"));
        }
        left = match (left, right) {
            (Double(a), Double(b)) if let Some(value) = apply_to_floats(&symbol, a, b) => value,
            _ => apply_to_integers(&symbol, left, right, at)?,
        };
    }
    Ok(left)
}

fn compare<T: PartialOrd>(symbol: &[u8; 2], a: T, b: T) -> Option<Constant> {
    let holds = match symbol {
        b"==" => a == b,
        b"!=" => a != b,
        b"< " => a < b,
        b"<=" => a <= b,
        b"> " => a > b,
        b">=" => a >= b,
        _ => return None,
    };
    Some(Signed(holds.into()))
}

fn apply_to_floats(symbol: &[u8; 2], a: f64, b: f64) -> Option<Constant> {
    match symbol {
        b"+ " => Some(Double(a + b)),
        b"- " => Some(Double(a - b)),
        b"* " => Some(Double(a * b)),
        b"/ " => Some(Double(a / b)),
        _ => compare(symbol, a, b),
    }
}

fn apply_to_integers(symbol: &[u8; 2], left: Constant, right: Constant, at: u32) -> Result<Constant> {
    let (a, b) = (need_integer(left, at)?, need_integer(right, at)?);
    let unsigned = left.is_unsigned() || right.is_unsigned();
    if let Some(truth) = if unsigned { compare(symbol, a, b) } else { compare(symbol, a as i64, b as i64) } {
        return Ok(truth);
    }
    let (value, unsigned) = match symbol {
        b"+ " => (a.wrapping_add(b), unsigned),
        b"- " => (a.wrapping_sub(b), unsigned),
        b"* " => (a.wrapping_mul(b), unsigned),
        b"/ " if unsigned => (a / b, true),
        b"/ " => ((a as i64).wrapping_div(b as i64) as u64, false),
        b"% " => (a % b, true),
        b"<<" => (a.wrapping_shl(b as u32), left.is_unsigned()),
        b">>" if left.is_unsigned() => (a.wrapping_shr(b as u32), true),
        b">>" => ((a as i64).wrapping_shr(b as u32) as u64, false),
        b"& " => (a & b, unsigned),
        b"| " => (a | b, unsigned),
        b"^ " => (a ^ b, unsigned),
        b"&&" => ((a != 0 && b != 0).into(), false),
        _ => ((a != 0 || b != 0).into(), false),
    };
    Ok(Constant::with_sign(value, unsigned))
}
