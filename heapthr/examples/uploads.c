/* A small upload server with a leak. All three threads get their memory from buffer_new, so a
 * profile by function can't say whose it is; a profile by thread can.
 *
 *    gcc -g -O1 -pthread uploads.c -o uploads
 *    valgrind --tool=heapthr ./uploads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
   UPLOADS = 2000,
   UPLOAD_BYTES = 8192,
   ENCODED_BYTES = 2 * UPLOAD_BYTES,
   INDEX_BYTES = 1024 * 1024,
   QUEUE_LENGTH = 16,
};

static char* queue[QUEUE_LENGTH];
static sem_t vacant, filled, half_done;
static int rejected;

static char* buffer_new(size_t bytes)
{
   char* buffer = calloc(bytes, 1);
   if (buffer == NULL)
      abort();
   return buffer;
}

/* Every tenth upload arrives damaged. */
static char* receive(int number)
{
   char* upload = buffer_new(UPLOAD_BYTES);
   memset(upload, 'a' + number % 26, UPLOAD_BYTES);
   if (number % 10 == 9)
      upload[UPLOAD_BYTES / 2] = '\0';
   return upload;
}

static bool encode(const char* upload, FILE* store)
{
   char* hex = buffer_new(ENCODED_BYTES);
   for (int i = 0; i < UPLOAD_BYTES; i++) {
      if (upload[i] == '\0')
         return false; /* The bug: this way out forgets to free hex. */
      hex[2 * i] = "0123456789abcdef"[upload[i] >> 4];
      hex[2 * i + 1] = "0123456789abcdef"[upload[i] & 15];
   }
   fwrite(hex, 1, ENCODED_BYTES, store);
   free(hex);
   return true;
}

/* Allocates every upload, and hands it to the encoder, which frees it. */
static void* receiver(void* unused)
{
   pthread_setname_np(pthread_self(), "receiver");
   for (int number = 0; number < UPLOADS; number++) {
      sem_wait(&vacant);
      queue[number % QUEUE_LENGTH] = receive(number);
      sem_post(&filled);
   }
   return unused;
}

static void* encoder(void* store)
{
   pthread_setname_np(pthread_self(), "encoder");
   for (int number = 0; number < UPLOADS; number++) {
      sem_wait(&filled);
      char* upload = queue[number % QUEUE_LENGTH];
      rejected += !encode(upload, store);
      free(upload);
      sem_post(&vacant);
      if (number == UPLOADS / 2)
         sem_post(&half_done);
   }
   return NULL;
}

/* Needs one large buffer, midway, and gives it back: it looks guilty, and is not. */
static void* indexer(void* store)
{
   pthread_setname_np(pthread_self(), "indexer");
   sem_wait(&half_done);
   char* index = buffer_new(INDEX_BYTES);
   for (int i = 0; i < INDEX_BYTES; i++)
      index[i] = (char)(i % UPLOADS);
   fwrite(index, 1, INDEX_BYTES, store);
   free(index);
   return NULL;
}

int main(void)
{
   FILE* store = fopen("/dev/null", "w");
   if (store == NULL || setvbuf(store, NULL, _IONBF, 0) != 0)
      abort();
   sem_init(&vacant, 0, QUEUE_LENGTH);
   sem_init(&filled, 0, 0);
   sem_init(&half_done, 0, 0);

   void* (*const jobs[])(void*) = {receiver, encoder, indexer};
   pthread_t threads[3];
   for (int i = 0; i < 3; i++)
      pthread_create(&threads[i], NULL, jobs[i], store);
   for (int i = 0; i < 3; i++)
      pthread_join(threads[i], NULL);
   printf("stored %d uploads, rejected %d\n", UPLOADS - rejected, rejected);
   return fclose(store);
}
