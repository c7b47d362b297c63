// Package job has no code. Each package beneath it is a task that combines
// features, such as moving a queue or writing a ticket. Commands call down into them.
package job
