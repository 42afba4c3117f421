//! The programs of the OptiX pipeline.
