package replica

// observe shows the replica's figures to the outside.
func (r *Replica) observe() error {
	if r.Registry == nil {
		return nil
	}
	return r.metrics.Register(r.Registry)
}
