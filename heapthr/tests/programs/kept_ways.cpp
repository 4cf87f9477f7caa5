/* Blocks of telltale sizes, each kept through a member that the source names. */
#include <list>
#include <map>
#include <memory>
#include <stdlib.h>
#include <unistd.h>
#include <unordered_map>
#include <vector>

struct Session {
   int id;
   char* buffer;
};

struct Link {
   Link* next;
   char* payload;
};

struct Base {
   char* inherited;
};

struct Pool : Base {
   std::vector<Session*> idle;
   Link* chain;
};

struct Daemon {
   std::unordered_map<int, std::shared_ptr<Session>> cache_, audit_;
   std::map<int, Session> open_;
   Session slots_[100];
   struct {
      long count;
      Pool* pool;
   } nested_;
   char** middle_;
} server;

template <int size> __attribute__((noinline)) char* buffer()
{
   char* volatile block = static_cast<char*>(calloc(1, size));
   return block;
}

__attribute__((noinline)) std::shared_ptr<Session> session()
{
   auto made = std::make_shared<Session>();
   made->buffer = buffer<10000>();
   return made;
}

__attribute__((noinline)) Link* link(Link* next)
{
   return new Link{next, buffer<1005>()};
}

/* One list whose nodes come from many stacks. */
__attribute__((noinline)) Link* link_at_depth(Link* next, int depth)
{
   Link* made = depth > 0 ? link_at_depth(next, depth - 1) : link(next);
   __asm__ volatile("" ::: "memory");
   return made;
}

__attribute__((noinline)) void keep_by_the_middle()
{
   server.middle_ = &(new Link{nullptr, buffer<1006>()})->payload;
}

int main()
{
   for (int i = 0; i < 1000; i++)
      (i % 10 ? server.audit_ : server.cache_)[i] = session();
   for (int i = 0; i < 50; i++)
      server.open_[i].buffer = buffer<1001>();
   for (Session& slot : server.slots_)
      slot.buffer = buffer<1002>();
   Pool* pool = server.nested_.pool = new Pool();
   pool->inherited = buffer<1003>();
   for (int i = 0; i < 40; i++)
      pool->idle.push_back(new Session{i, buffer<1004>()});
   for (int i = 0; i < 5000; i++)
      pool->chain = link_at_depth(pool->chain, i * 7 % 30);
   keep_by_the_middle();
   _exit(0);
}
