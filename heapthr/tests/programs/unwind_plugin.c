/* A library whose builds differ only in a function's NAME and in its FRAME_SIZE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
__attribute__((noinline)) static void NAME(void (*callback)(void))
{
   volatile char frame[FRAME_SIZE];
   frame[0] = 0;
   callback();
   (void)frame[0];
}

void (*const entry)(void (*)(void)) = NAME;
