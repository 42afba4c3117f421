//! The `PixelFilter` directive.

use crate::{Loader, Params, Result};
use whitecap_shading::filter::Filter;

pub(crate) fn create(loader: &mut Loader, params: &Params) -> Result<Filter> {
    todo!()
}
