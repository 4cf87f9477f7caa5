/* Knows the direct call, and the linkers' stubs that jump through the global offset table. The call
 * has been made, so its slot in that table is filled in. A wrong guess at an x86 instruction's
 * start gives an address that is no allocator's, which the caller takes for no answer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/callees.h"

#include "engine/host/memory.h"

#if defined(__x86_64__) || defined(__aarch64__)
static uintptr_t pointer_at(uintptr_t slot)
{
   uintptr_t pointer;
   return ht_memory_read(&pointer, slot, sizeof pointer) ? pointer : 0;
}
#endif

#if defined(__x86_64__)

/* Where an instruction that ends at `end` with a 32-bit displacement points. */
static uintptr_t relative_to(uintptr_t end)
{
   int32_t displacement;
   return ht_memory_read(&displacement, end - 4, 4) ? end + (uintptr_t)(intptr_t)displacement : 0;
}

static bool skip(uintptr_t* at, const char* bytes)
{
   char code[4];
   const size_t szB = ht_strlen(bytes);
   const bool found = ht_memory_read(code, *at, szB) && ht_memcmp(code, bytes, szB) == 0;
   *at += found ? szB : 0;
   return found;
}

static uintptr_t past_stub(uintptr_t function)
{
   uintptr_t at = function;
   skip(&at, "\xF3\x0F\x1E\xFA"); /* endbr64 */
   if (skip(&at, "\x41\xBB"))     /* mold's mov $index, %r11d */
      at += 4;
   skip(&at, "\xF2");                                                         /* bnd */
   return skip(&at, "\xFF\x25") ? pointer_at(relative_to(at + 4)) : function; /* jmp *slot(%rip) */
}

uintptr_t ht_callee_before(uintptr_t return_address)
{
   if (skip(&(uintptr_t){return_address - 5}, "\xE8")) /* call */
      return past_stub(relative_to(return_address));
   if (skip(&(uintptr_t){return_address - 6}, "\xFF\x15")) /* call *slot(%rip) */
      return past_stub(pointer_at(relative_to(return_address)));
   return 0;
}

#elif defined(__aarch64__)

static uintptr_t sign_extended(uint32_t value, int n_bits)
{
   return (uintptr_t)((int64_t)((uint64_t)value << (64 - n_bits)) >> (64 - n_bits));
}

static uint32_t instruction_at(uintptr_t address)
{
   uint32_t instruction;
   return ht_memory_read(&instruction, address, sizeof instruction) ? instruction : 0;
}

static uintptr_t past_stub(uintptr_t function)
{
   const uintptr_t at = function + (instruction_at(function) == 0xD503245F ? 4 : 0); /* bti c */
   const uint32_t adrp = instruction_at(at), ldr = instruction_at(at + 4);
   if ((adrp & 0x9F00001F) != 0x90000010 || (ldr & 0xFFC003FF) != 0xF9400211) /* x16, then x17 */
      return function;
   const uintptr_t pages = sign_extended((adrp >> 5 & 0x7FFFF) << 2 | (adrp >> 29 & 3), 21);
   return pointer_at((((at >> 12) + pages) << 12) + (ldr >> 10 & 0xFFF) * 8);
}

uintptr_t ht_callee_before(uintptr_t return_address)
{
   const uintptr_t at = return_address - 4;
   const uint32_t call = instruction_at(at);
   return call >> 26 == 0x25 ? past_stub(at + sign_extended(call, 26) * 4) : 0; /* bl */
}

#else

uintptr_t ht_callee_before(uintptr_t return_address)
{
   return 0;
}

#endif
