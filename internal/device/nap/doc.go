// Package nap has the short sleeps that polling needs.
package nap
