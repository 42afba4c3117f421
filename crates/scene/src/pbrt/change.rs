//! Changes a part's parameters as a change to the file would: puts the new values among those given, and reads them.

use super::params::Params;
use crate::diagnostics::{Diagnostics, Result};
use crate::model::{Part, Value};
use std::sync::Arc;

/// New values for some of a part's parameters.
pub(crate) struct Change<'a> {
    pub values: &'a [(String, Value)],
    pub is_v3: bool,
    pub diagnostics: &'a mut Diagnostics,
}

impl Change<'_> {
    /// `read` is the reader of the part's directive. A change of the parameter `type` starts from that type's defaults.
    /// A new value that nothing reads is an error, where a file would get a warning.
    pub fn apply<T: Clone>(self, part: &mut Part<T>, read: impl FnOnce(&Params) -> Result<T>) -> Result<()> {
        let old = &part.declaration;
        let mut params = Params::new(old.directive, &old.kind, old.location);
        params.colour_space = old.colour_space;
        params.is_v3 = self.is_v3;
        let mut defaulted = Vec::new();
        for (name, value) in self.values {
            params.list.retain(|earlier| earlier.name != *name);
            match (value, value.to_param(name, old.location)) {
                (Value::String(kind), _) if name == "type" => params.kind = kind.clone(),
                (_, Some(param)) => {
                    param.check().map_err(|cause| params.error(name, cause))?;
                    params.list.push(param);
                }
                (_, None) => defaulted.push(name.as_str()),
            }
        }
        if params.kind == old.kind {
            let kept = old.given_parameters().filter(|(name, _)| self.values.iter().all(|new| new.0 != *name));
            for param in kept.filter_map(|(name, value)| value.to_param(name, old.location)) {
                param.accept();
                params.list.push(param);
            }
        }

        let value = read(&params).map_err(|error| params.placed(error))?;
        if let Some((_, problem)) = params.problems().next() {
            return Err(problem);
        }
        for name in defaulted {
            params.require(old.has(name) || params.missed().contains(&name), name, params.unused(name))?;
        }
        params.conclude(Ok(()), self.diagnostics);
        let part = Arc::make_mut(part);
        part.declaration = params.declaration();
        part.value = value;
        Ok(())
    }
}
