//! Internal to Whitecap, with no stable API: OptiX bindings, loaded from the driver
