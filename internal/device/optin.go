package device

import "github.com/cuasync/cuasync/internal/driver"

// optedIn reports whether a launch needs no further attribute of its kernel. Whether its
// shape is valid is left to the driver, and explained by admit if it is not.
func (f *function) optedIn(c *Config) bool {
	return c.SharedBytes <= f.sharedLimit.Load() && c.Cluster.X|c.Cluster.Y|c.Cluster.Z == 0
}

// admit checks a launch against the limits of the device and the kernel, and opts in to
// what it needs.
func (f *function) admit(c *Config) error {
	d := f.dev
	shape := driver.Launch{Grid: c.Grid, Block: c.Block, Cluster: c.Cluster, SharedBytes: c.SharedBytes}
	if err := d.info.CheckLaunch(&shape, &f.FunctionInfo); err != nil {
		return err
	}
	if c.SharedBytes > f.sharedLimit.Load() {
		most := d.info.SharedBytesOptedIn - f.StaticSharedBytes // All there is, so that it happens once.
		if err := d.ctx.SetFunctionAttribute(f.handle, driver.MaxDynamicSharedBytes, most); err != nil {
			return err
		}
		f.sharedLimit.Store(uint32(most))
	}
	if c.Cluster.Volume() > driver.PortableCluster && !f.largeClusters.Load() {
		if err := d.ctx.SetFunctionAttribute(f.handle, driver.NonPortableClusterSize, 1); err != nil {
			return err
		}
		f.largeClusters.Store(true)
	}
	return nil
}
