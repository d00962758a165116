package driver

// Slots is how many tasks the driver's own process runs at once.
func (r *Run) Slots() int { return r.config.Engine.slots }
