// Keeps 400,000 bytes from C's malloc.
package main

// #include <stdlib.h>
import "C"

func main() {
	for i := 0; i < 100; i++ {
		C.malloc(4000)
	}
}
