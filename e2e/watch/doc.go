// Package watch tests what people look at: the page in Chromium, and a job's
// progress in tmux. It has only tests, so no program links a browser's driver.
package watch
