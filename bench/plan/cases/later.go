package cases

// Later holds the cases that were written after the cost model last changed. They are scored apart, to show whether
// it fits only those of Main. When the model changes for the sake of one, move them all there and write new ones.
var Later = []Case{}
