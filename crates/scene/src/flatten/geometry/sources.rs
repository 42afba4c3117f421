//! Which of the model's shapes a primitive came from. Shapes that are alike share a geometry, so that does not say.

use whitecap_shading::NONE;
use whitecap_shading::shape::Primitive;

/// In the order in which the shapes were placed.
#[derive(Default)]
pub(super) struct ShapeSources(pub Vec<ShapeStart>);

/// Where one of the model's shapes starts in the flat scene's tables.
pub(super) struct ShapeStart {
    pub source: u32,
    pub vertex: u32,
    pub shape: u32,
}

impl ShapeSources {
    pub fn of(&self, primitive: Primitive) -> usize {
        let [first, second, _] = primitive.indices;
        let has_started = |start: &ShapeStart| first >= if second == NONE { start.shape } else { start.vertex };
        self.0[self.0.partition_point(has_started) - 1].source as usize
    }
}
