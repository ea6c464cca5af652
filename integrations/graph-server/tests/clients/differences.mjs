// Every deliberate difference from the reference. Each takes itself out of a result, and leaves the rest.
