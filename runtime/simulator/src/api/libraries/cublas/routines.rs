//! Reads the arguments of `gemm`, `gemv`, `axpy` and `dot`, in all the forms that their names spell.

use super::matrix::{Batch, Matrix, Part, Type};
use super::product::{ONE, Product, Scalar, ZERO};
use super::{Arguments, Context, Failure, Result, run};
use crate::api::copy::Side;
use crate::api::libraries::gate::Handler;
use crate::api::work::Work;
use crate::api::{Driver, current_device};
use crate::fault;
use crate::host::visit;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Gemm,
    Gemv,
    Axpy,
    Dot { conjugates: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Batching {
    None,
    Listed,
    Strided,
}

/// What a routine's name says.
#[derive(Clone, Copy)]
struct Form {
    operation: Operation,
    batching: Batching,
    /// Without one, the last arguments say how it computes.
    ty: Option<Type>,
    /// Each operand is followed by its type.
    is_extended: bool,
    /// It has no handle, and takes letters and scalars by value.
    is_legacy: bool,
}

impl Form {
    /// `stem` is the name without `cublas` and `_64`.
    fn of(stem: &str) -> Option<Self> {
        let strip =
            |text: &mut &str, end| text.strip_suffix(end).map(|rest| *text = rest).is_some();
        let mut rest = stem;
        let (is_v2, is_extended) = (strip(&mut rest, "_v2"), strip(&mut rest, "Ex"));
        let batching = match (strip(&mut rest, "Batched"), strip(&mut rest, "Strided")) {
            (false, _) => Batching::None,
            (true, false) => Batching::Listed,
            (true, true) => Batching::Strided,
        };
        let is_3m = strip(&mut rest, "3m");
        let lettered = Type::lettered(rest.chars().next()?).filter(|_| !rest.starts_with("Dot"));
        let operation = match (lettered.map(|_| &rest[1..]), rest) {
            (Some("gemm"), _) | (None, "Gemm") => Operation::Gemm,
            (Some("gemv"), _) => Operation::Gemv,
            (Some("axpy"), _) | (None, "Axpy") => Operation::Axpy,
            (Some("dot" | "dotu"), _) | (None, "Dot") => Operation::Dot { conjugates: false },
            (Some("dotc"), _) | (None, "Dotc") => Operation::Dot { conjugates: true },
            _ => return None,
        };
        let is_legacy = !(is_v2 || is_extended || is_3m || batching != Batching::None)
            && lettered?.part != Part::Half;
        Some(Self { operation, batching, ty: lettered, is_extended, is_legacy })
    }
}

pub fn find(routine: &'static str, stem: &str) -> Option<Handler> {
    let form = Form::of(stem)?;
    Some(Box::new(move |call| {
        // The legacy `dot` returns its result, whose bytes fill one or two registers.
        let mut returned = [0u64; 2];
        let result = returned.as_mut_ptr() as usize;
        let status = run(routine, |driver| {
            Reader { it: Arguments { call, routine }, form, result }.enqueue(driver)
        });
        call.answer(status as usize);
        call.answer_floats(returned);
    }))
}

struct Reader<'a, 'b> {
    it: Arguments<'a, 'b>,
    form: Form,
    /// Where the legacy `dot` leaves its result.
    result: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Transposition {
    None,
    Plain,
    Conjugate,
}

/// A scalar as it is passed.
#[derive(Clone, Copy)]
enum Passed {
    Constant(Scalar),
    /// With its type, if that is not the one that is computed in.
    Address(usize, Option<Type>),
}

/// `alpha` and `beta`, and `a`, `b` and `c`.
type Operands = ([Passed; 2], Matrix, Option<Matrix>, Matrix);

impl Reader<'_, '_> {
    fn enqueue(mut self, driver: &mut Driver) -> Result {
        let (routine, form, device) = (self.it.routine, self.form, current_device()?);
        let context = match form.is_legacy {
            true => Context {
                device,
                stream: driver.libraries.handles.legacy_stream,
                ..Context::default()
            },
            false => *self.it.context(driver)?,
        };
        let _note = fault::Note::new("at", visit::origin());
        if context.device != device {
            let own = context.device;
            fault::stop(format_args!(
                "{routine} has a handle of device {own}, while {device} is current"
            ));
        }
        let (scalars, a, b, c) = match form.operation {
            Operation::Gemm => self.gemm()?,
            Operation::Gemv => self.gemv()?,
            Operation::Axpy => self.axpy()?,
            Operation::Dot { conjugates } => self.dot(conjugates)?,
        };
        let count = if form.batching == Batching::None { 1 } else { self.it.size()? };
        let computed = match (form.ty, form.operation) {
            (Some(ty), _) => ty,
            (None, Operation::Gemm) => c.ty.computing(self.it.call.int())?,
            (None, _) => Type::numbered(self.it.call.int())?,
        };
        if [Some(a), b, Some(c)].iter().flatten().any(|it| it.ty.is_complex != computed.is_complex)
        {
            return Err(Failure::NotSupported);
        }
        if c.shape.contains(&0)
            || count == 0
            || form.operation == Operation::Gemv && a.shape[1] == 0
        {
            return Ok(());
        }
        let is_on_host = context.pointer_mode == 0;
        let scalars = scalars.map(|scalar| match scalar {
            Passed::Constant(scalar) => scalar,
            Passed::Address(at, ty) if !is_on_host => Scalar::At(at, ty.unwrap_or(computed)),
            Passed::Address(at, ty) => {
                let ty = ty.unwrap_or(computed);
                driver.check(&format!("scalar of {routine}"), Side::Host, &(at..at + ty.bytes()));
                // SAFETY: the program vouches for it.
                Scalar::Value(unsafe { ty.read(at) })
            }
        });
        let returns = is_on_host && matches!(form.operation, Operation::Dot { .. });
        let product = Product { routine, device, computed, scalars, a, b, c, returns, count };
        let mark = driver.enqueue(driver.stream(context.stream)?, Work::Product(product.into()));
        driver.wait_for(Vec::from_iter(returns.then_some(mark)));
        Ok(())
    }

    fn gemm(&mut self) -> Result<Operands> {
        let (of_a, of_b) = (self.transposition()?, self.transposition()?);
        let (m, n, k) = (self.it.size()?, self.it.size()?, self.it.size()?);
        let alpha = self.scalar();
        let (a, b) = (self.matrix("A", [m, k], of_a)?, self.matrix("B", [k, n], of_b)?);
        Ok(([alpha, self.scalar()], a, Some(b), self.matrix("C", [m, n], Transposition::None)?))
    }

    fn gemv(&mut self) -> Result<Operands> {
        let (of_a, m, n) = (self.transposition()?, self.it.size()?, self.it.size()?);
        let [rows, columns] = if of_a == Transposition::None { [m, n] } else { [n, m] };
        let (alpha, a) = (self.scalar(), self.matrix("A", [rows, columns], of_a)?);
        let (x, beta, y) = (self.vector("x", columns)?, self.scalar(), self.vector("y", rows)?);
        match x.steps[0] != 0 && y.steps[0] != 0 {
            true => Ok(([alpha, beta], a, Some(x), y)),
            false => Err(Failure::InvalidValue),
        }
    }

    fn axpy(&mut self) -> Result<Operands> {
        let (n, mut alpha) = (self.it.index().max(0) as usize, self.scalar());
        if let Passed::Address(_, ty) = &mut alpha {
            *ty = Some(self.operand_type()?);
        }
        let (x, y) = (self.vector("x", n)?, self.vector("y", n)?);
        Ok(([alpha, Passed::Constant(Scalar::Value(ONE))], x, None, y))
    }

    fn dot(&mut self, is_conjugated: bool) -> Result<Operands> {
        let n = self.it.index().max(0) as usize;
        let (x, y) = (self.vector("x", n)?, self.vector("y", n)?);
        let address = if self.form.is_legacy { self.result } else { self.it.call.word() };
        let (name, ty) = ("result", self.operand_type()?);
        let result = Matrix { name, address, ty, shape: [1, 1], steps: [1, 0], ..y };
        let scalars = [ONE, ZERO].map(|it| Passed::Constant(Scalar::Value(it)));
        Ok((scalars, Matrix { is_conjugated, ..x.transposed() }, Some(y), result))
    }

    fn transposition(&mut self) -> Result<Transposition> {
        let code = self.it.call.int();
        let letters = if self.form.is_legacy { *b"NTC" } else { [0, 1, 2] };
        let given =
            if self.form.is_legacy { (code as u8).to_ascii_uppercase().into() } else { code };
        let all = [Transposition::None, Transposition::Plain, Transposition::Conjugate];
        let index = letters.iter().position(|&letter| i32::from(letter) == given);
        index.map(|index| all[index]).ok_or(Failure::InvalidValue)
    }

    fn scalar(&mut self) -> Passed {
        let Some(ty) = self.form.ty.filter(|_| self.form.is_legacy) else {
            return Passed::Address(self.it.call.word(), None);
        };
        let registers =
            [self.it.call.float(), if ty.bytes() > 8 { self.it.call.float() } else { 0 }];
        // SAFETY: they hold its bytes.
        Passed::Constant(Scalar::Value(unsafe { ty.read(registers.as_ptr() as usize) }))
    }

    fn operand_type(&mut self) -> Result<Type> {
        match self.form.ty.filter(|_| !self.form.is_extended) {
            Some(ty) => Ok(ty),
            None => Type::numbered(self.it.call.int()),
        }
    }

    /// A column, from its address, its type, its increment and its stride.
    fn vector(&mut self, name: &'static str, length: usize) -> Result<Matrix> {
        let (address, ty, step) = (self.it.call.word(), self.operand_type()?, self.it.index());
        let batch = match self.form.batching {
            Batching::None => Batch::Strided(0),
            Batching::Listed => Batch::Listed,
            Batching::Strided => Batch::Strided(self.it.call.word() as i64),
        };
        Ok(Matrix {
            name,
            address,
            batch,
            ty,
            shape: [length, 1],
            steps: [step, 0],
            is_conjugated: false,
        })
    }

    /// The same with a leading dimension. `shape` is that after the transposition.
    fn matrix(
        &mut self,
        name: &'static str,
        shape: [usize; 2],
        how: Transposition,
    ) -> Result<Matrix> {
        let read = self.vector(name, 0)?;
        let (leading, is_conjugated) = (read.steps[0], how == Transposition::Conjugate);
        let (steps, stored_rows) = match how {
            Transposition::None => ([1, leading], shape[0]),
            _ => ([leading, 1], shape[1]),
        };
        match leading >= stored_rows.max(1) as i64 {
            true => Ok(Matrix { shape, steps, is_conjugated, ..read }),
            false => Err(Failure::InvalidValue),
        }
    }
}
