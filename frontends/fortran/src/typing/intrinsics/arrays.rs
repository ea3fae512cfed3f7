//! Inquiry and transformational functions, with the shapes of their results.

use rex_ir::{Expr, Type};

use super::Call;
use crate::error::{Result, invalid};
use crate::typing::fold::{Value, fold, fold_integer};
use crate::typing::operators::common_type;
use crate::typing::types::{
    Category, Shape, character, conform, length_of, same_element, shape_of, shaped, value_element,
};

const MAX_RANK: u64 = 15;

impl Call<'_> {
    /// The shape of an argument that has to be an array.
    fn array_shape(&self, position: usize) -> Result<Shape> {
        let array = self.argument(position)?;
        if array.ty.rank() == 0 {
            return Err(invalid(array.span, format!("`{}` needs an array here", self.name)));
        }
        conform([array])
    }

    /// The zero-based value of a constant `dim` argument.
    fn dimension(&self, dim: &Expr, rank: usize) -> Result<Option<usize>> {
        self.check(dim, &[Category::Integer])?;
        match dim.as_integer() {
            Some(dim) if (1..=rank as i128).contains(&dim) => Ok(Some(dim as usize - 1)),
            Some(_) => Err(invalid(dim.span, format!("`dim` must lie between 1 and {rank}"))),
            None => Ok(None),
        }
    }

    /// The shape of the first argument without dimension `dim`.
    fn reduced(&self, dim: &Expr) -> Result<Shape> {
        let mut shape = self.array_shape(0)?;
        match self.dimension(dim, shape.len())? {
            Some(position) => drop(shape.remove(position)),
            None => shape = vec![None; shape.len() - 1],
        }
        Ok(shape)
    }

    fn count(&self, position: usize) -> Option<u64> {
        u64::try_from(fold_integer(self.optional(position)?, self.unit)?.max(0)).ok()
    }

    pub(super) fn inquiry(self) -> Result<Expr> {
        let first = self.argument(0)?;
        let rank = first.ty.rank();
        let ty = match self.name {
            "len" => {
                self.check(first, &[Category::Character])?;
                self.integer_result()?
            }
            "size" | "lbound" | "ubound" if rank == 0 => return Err(self.wrong_type(first)),
            "size" | "lbound" | "ubound" | "shape" => match self.optional(1) {
                Some(dim) => self.dimension(dim, rank).and_then(|_| self.integer_result())?,
                None if self.name == "size" => self.integer_result()?,
                None => shaped(self.integer_result()?, &[Some(rank as u64)]),
            },
            "c_loc" => Type::Pointer(Box::new(Type::Void)),
            _ => self.kinds.logical(),
        };
        self.finish(ty)
    }

    pub(super) fn reduction(self) -> Result<Expr> {
        self.array_shape(0)?;
        conform([self.optional(0), self.optional(2)].into_iter().flatten())?;
        let shape = self.optional(1).map_or(Ok(Shape::new()), |dim| self.reduced(dim))?;
        let element = match self.name {
            "count" => self.integer_result()?,
            _ => value_element(&self.argument(0)?.ty),
        };
        self.finish(shaped(element, &shape))
    }

    pub(super) fn transformation(mut self) -> Result<Expr> {
        if self.name == "null" {
            let ty = self.optional(0).map_or(Type::Void, |mold| mold.ty.clone());
            self.arguments.clear();
            return self.finish(ty);
        }
        let first = self.argument(0)?;
        let element = value_element(&first.ty);
        let ty = match self.name {
            "maxloc" | "minloc" => self.location(1)?,
            "findloc" => {
                let value = self.argument(1)?;
                if !same_element(&element, &value.ty) {
                    let common =
                        common_type(&element, &value.ty).ok_or_else(|| self.wrong_type(value))?;
                    self.convert_first(2, &common);
                }
                self.location(2)?
            }
            "dot_product" | "matmul" => self.product()?,
            "transpose" => match self.array_shape(0)?[..] {
                [rows, columns] => shaped(element, &[columns, rows]),
                _ => return Err(self.wrong_type(first)),
            },
            "cshift" | "eoshift" => shaped(element, &self.array_shape(0)?),
            "pack" => {
                shaped(element, &self.optional(2).map_or(Ok(vec![None]), |_| self.array_shape(2))?)
            }
            "unpack" => shaped(element, &self.array_shape(1)?),
            "reshape" => shaped(element, &self.new_shape()?),
            "spread" => {
                let mut shape = conform([first])?;
                match self.dimension(self.argument(1)?, shape.len() + 1)? {
                    Some(position) => shape.insert(position, self.count(2)),
                    None => shape = vec![None; shape.len() + 1],
                }
                shaped(element, &shape)
            }
            "transfer" => self.transferred()?,
            _ => {
                self.check(first, &[Category::Character])?;
                let copies = self.count(1).and_then(|count| i64::try_from(count).ok());
                character(length_of(&element).zip(copies).and_then(|(a, b)| a.checked_mul(b)))
            }
        };
        self.finish(ty)
    }

    fn location(&self, dim: usize) -> Result<Type> {
        let rank = self.array_shape(0)?.len() as u64;
        let shape = self.optional(dim).map_or(Ok(vec![Some(rank)]), |dim| self.reduced(dim))?;
        Ok(shaped(self.integer_result()?, &shape))
    }

    fn product(&mut self) -> Result<Type> {
        let (left, right) = (self.array_shape(0)?, self.array_shape(1)?);
        let (shape, inner) = match (self.name, &left[..], &right[..]) {
            ("dot_product", [a], [b]) => (vec![], a.zip(*b)),
            ("matmul", [rows, a], [b, columns]) => (vec![*rows, *columns], a.zip(*b)),
            ("matmul", [rows, a], [b]) => (vec![*rows], a.zip(*b)),
            ("matmul", [a], [b, columns]) => (vec![*columns], a.zip(*b)),
            _ => return Err(self.wrong_type(self.argument(1)?)),
        };
        if inner.is_some_and(|(a, b)| a != b) {
            return Err(invalid(
                self.span,
                format!("the arguments of `{}` do not conform", self.name),
            ));
        }
        Ok(shaped(self.unify(2)?, &shape))
    }

    fn new_shape(&self) -> Result<Shape> {
        let shape = self.argument(1)?;
        let [Some(rank @ 1..=MAX_RANK)] = shape_of(&shape.ty)[..] else {
            return Err(invalid(shape.span, "the shape must be an array of constant size"));
        };
        let extent = |value: &Value| value.index().map(|extent| extent as u64);
        Ok(match fold(shape, self.unit) {
            Some(extents) => extents.elements().iter().map(extent).collect(),
            None => vec![None; rank as usize],
        })
    }

    fn transferred(&self) -> Result<Type> {
        let (source, mold) = (&self.argument(0)?.ty, &self.argument(1)?.ty);
        let (element, records) = (value_element(mold), &self.unit.records);
        Ok(match (self.optional(2), mold.rank()) {
            (Some(_), _) => shaped(element, &[self.count(2)]),
            (None, 0) => element,
            (None, _) => {
                let sizes =
                    source.size(records).zip(element.size(records).filter(|size| *size > 0));
                shaped(element, &[sizes.map(|(whole, each)| whole.div_ceil(each))])
            }
        })
    }
}
