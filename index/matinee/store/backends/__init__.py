"""Where a store's versions and events can be kept: on this machine, or shared among several."""
