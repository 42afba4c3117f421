//! The arguments of directives: runs of numbers, and parameter lists.

use super::tokens::Tokens;
use crate::diagnostics::{Error, Result};
use crate::pbrt::params::{Param, Type, Values};
use crate::spelling::unknown;

impl Tokens {
    /// With or without brackets around them.
    pub fn numbers<const N: usize>(&mut self) -> Result<[f64; N]> {
        let bracketed = self.take(b'[');
        let mut numbers = [0.0; N];
        for number in &mut numbers {
            *number = self.number()?;
        }
        if bracketed && !self.take(b']') {
            return Err(self.expected(&format!("`]` after {N} numbers")));
        }
        Ok(numbers)
    }

    /// Last first, since the last of two with one name counts.
    pub fn parameters(&mut self) -> Result<Vec<Param>> {
        let mut list = Vec::new();
        while self.peek() == Some(b'"') {
            list.push(self.parameter()?);
        }
        list.reverse();
        Ok(list)
    }

    fn parameter(&mut self) -> Result<Param> {
        let location = self.location();
        let declaration = self.string()?;
        let mut words = declaration.split_whitespace();
        let (Some(type_name), Some(name), None) = (words.next(), words.next(), words.next()) else {
            let message =
                format!("expected a parameter's type and name, like \"float radius\", found \"{declaration}\"");
            return Err(Error::at(location, message));
        };
        let Some(&(_, declared)) = Type::NAMES.iter().find(|entry| entry.0 == type_name) else {
            return Err(Error::at(location, unknown("parameter type", type_name, Type::NAMES.map(|entry| entry.0))));
        };
        let name = name.to_owned();
        let in_parameter =
            |name: &str, error: Error| Error { message: format!("parameter \"{name}\": {}", error.message), ..error };
        let values = self.values(declared).map_err(|error| in_parameter(&name, error))?;
        let param = Param::new(name, declared, values, location);
        param.check_width().map_err(|cause| in_parameter(&param.name, Error::at(location, cause)))?;
        Ok(param)
    }

    fn values(&mut self, declared: Type) -> Result<Values> {
        let bracketed = self.take(b'[');
        let is_text = declared == Type::Spectrum && self.peek() == Some(b'"');
        Ok(match declared {
            Type::Bool => Values::Integers(self.list(bracketed, |tokens| tokens.bool().map(i32::from))?),
            Type::Integer => Values::Integers(self.list(bracketed, Self::integer)?),
            _ if is_text || matches!(declared, Type::String | Type::Texture) => {
                Values::Strings(self.list(bracketed, |tokens| tokens.string().map(String::from))?)
            }
            _ => Values::floats(self.list(bracketed, Self::number)?),
        })
    }

    fn list<T>(&mut self, bracketed: bool, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !bracketed {
            return Ok(vec![item(self)?]);
        }
        let mut items = Vec::new();
        while !self.take(b']') {
            items.push(item(self).map_err(|error| match self.peek() {
                None | Some(b'"' | b'A'..=b'Z') => Error { message: error.message + "; is a `]` missing?", ..error },
                _ => error,
            })?);
        }
        Ok(items)
    }
}
