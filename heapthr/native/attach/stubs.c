/* The stubs, as data of ours, and finding room for them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/attach/stubs.h"
#include <unistd.h>

#if defined(__x86_64__)

extern const char ht_stubs_end[];

/* The offsets from rbx are those of an HtStep. */
__asm__(".pushsection .rodata\n"
        ".globl ht_stub_run, ht_stub_next, ht_stub_copy, ht_stub_completed, ht_stubs_end\n"
        "ht_stub_run:\n"
        "   cld\n"
        "   mov %rbx, (%r12)\n"
        "   mov (%rbx), %rax\n" /* when */
        "   test %rax, %rax\n"
        "   jz 3f\n"
        "   cmpl $0, (%rax)\n"
        "   je ht_stub_next\n"
        "   mov 8(%rbx), %rax\n" /* unless */
        "   cmpl $0, (%rax)\n"
        "   jne ht_stub_next\n"
        "   mov 16(%rbx), %rax; mov (%rax), %rax\n"
        "   mov 24(%rbx), %rdi; mov (%rdi), %rdi\n"
        "   mov 32(%rbx), %rsi; mov (%rsi), %rsi\n"
        "   mov 40(%rbx), %rdx; mov (%rdx), %rdx\n"
        "   mov 48(%rbx), %rcx; mov (%rcx), %rcx\n"
        "   cmp $4096, %rax\n"
        "   jae 1f\n"
        "   mov %rcx, %r10\n"
        "   xor %r8d, %r8d\n"
        "   syscall\n"
        "   jmp 2f\n"
        "1: call *%rax\n"
        "2: mov 56(%rbx), %rcx; mov %rax, (%rcx)\n"
        "ht_stub_next:\n"
        "   add $64, %rbx\n"
        "   jmp ht_stub_run\n"
        "3: mov %rax, (%r12)\n"
        "   or $-1, %eax; or $-1, %edx; xrstor64 (%r14)\n"
        "   mov %r13, %rsp\n"
        "   pop %r15; pop %r14; pop %r13; pop %r12; pop %r11; pop %r10; pop %r9; pop %r8\n"
        "   pop %rbp; pop %rdi; pop %rsi; pop %rdx; pop %rcx; pop %rbx; pop %rax; popfq\n"
        "   ret $128\n"

        "ht_stub_copy:\n"
        "   mov %rdx, %rcx; rep movsb; ret\n"

        /* After a system call, rcx is the address of the next instruction. */
        "   syscall\n"
        "ht_stub_completed:\n"
        "   pop %rcx\n"
        "   add %rcx, %rax\n"
        "   cmp %rcx, %rax; cmovl %rcx, %rax\n" /* an error leaves the count of the first call */
        "   pop %rdi; pop %rsi; pop %rdx; pop %r10; popfq; pop %rcx; pop %rsp\n"
        "   jmp *%rcx\n"
        "ht_stubs_end:\n"
        ".popsection");

static uintptr_t room_in(const HtTraceeObject* object, size_t szB)
{
   const uintptr_t page_mask = (uintptr_t)getpagesize() - 1;
   for (size_t i = 0; i < object->n_segments; i++) {
      const ElfW(Phdr)* segment = &object->segments[i];
      const uintptr_t end = object->dynamic.bias + segment->p_vaddr + segment->p_memsz;
      if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && (-end & page_mask) >= szB &&
          !ht_object_segment_at(object, end | page_mask))
         return end;
   }
   return 0;
}

static size_t stubs_szB(void)
{
   return (uintptr_t)ht_stubs_end - (uintptr_t)ht_stub_run;
}

/* Only objects that are never unloaded will do. NULL stands for the program. */
static const char* const hosts[] = {HT_LIBC, HT_LOADER, NULL};

static uintptr_t room_in_host(const HtTracee* tracee, size_t i)
{
   if (tracee->objects.n == 0)
      return 0;
   const HtTraceeObject* object =
      hosts[i] ? ht_tracee_object_named(tracee, hosts[i]) : &tracee->objects.at[0];
   return object ? room_in(object, stubs_szB()) : 0;
}

uintptr_t ht_stub_in(HtTracee* tracee, const char* stub)
{
   if (tracee->objects.n == 0)
      ht_tracee_list_objects(tracee);
   for (size_t i = 0; !tracee->stubs && i < HT_COUNT_OF(hosts); i++) {
      const uintptr_t room = room_in_host(tracee, i);
      if (room && ht_tracee_write(tracee, room, ht_stub_run, stubs_szB()))
         tracee->stubs = room;
   }
   return tracee->stubs ? tracee->stubs + ((uintptr_t)stub - (uintptr_t)ht_stub_run) : 0;
}

const char* ht_stub_at(const HtTracee* tracee, uintptr_t address)
{
   for (size_t i = 0; i < HT_COUNT_OF(hosts); i++) {
      const uintptr_t room = room_in_host(tracee, i);
      if (room && address - room < stubs_szB())
         return ht_stub_run + (address - room);
   }
   return NULL;
}

#endif
