//! The kernels that survey what the camera sees.
