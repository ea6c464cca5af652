//! The tests of the kit, one module for each feature.

mod contract;
