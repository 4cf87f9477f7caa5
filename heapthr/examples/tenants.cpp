/* A server whose four workers answer the requests of three tenants. Every response goes into a
 * cache of bounded size. After two fifths of the run an audit is switched on for one tenant's
 * reports, and that log is never emptied. docs/labels.md finds it.
 *
 *    g++ -g -O2 -pthread -I PREFIX/include/valgrind tenants.cpp -o tenants
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "heapthr.h"

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

constexpr int n_requests = 30000, audit_from = 12000, cache_size = 600;

struct Response {
   std::string body;
};

__attribute__((noinline)) std::shared_ptr<Response> render()
{
   auto response = std::make_shared<Response>();
   response->body.resize(3999);
   return response;
}

class Server
{
   std::mutex lock_;
   std::map<int, std::shared_ptr<Response>> cache_;
   std::unordered_map<int, std::shared_ptr<Response>> audit_;

 public:
   void handle(int id, const std::string& route)
   {
      HEAPTHR_LABEL(route.c_str());
      const auto response = render();
      const std::lock_guard<std::mutex> guard(lock_);
      cache_[id] = response;
      if (cache_.size() > cache_size)
         cache_.erase(cache_.begin());
      if (id >= audit_from && route == "globex/report")
         audit_[id] = response;
      HEAPTHR_LABEL(nullptr);
   }
};

int main()
{
   std::vector<std::string> routes;
   for (const char* tenant : {"acme", "globex", "initech"})
      for (const char* kind : {"/get", "/put", "/report"})
         routes.push_back(tenant + std::string(kind));

   const auto server = std::make_unique<Server>();
   const auto start = std::chrono::steady_clock::now();
   std::atomic<int> next{0};
   std::vector<std::thread> workers(4);
   for (std::thread& worker : workers)
      worker = std::thread([&] {
         pthread_setname_np(pthread_self(), "worker");
         for (int id; (id = next++) < n_requests;) {
            std::this_thread::sleep_until(start + std::chrono::milliseconds(id / 5));
            server->handle(id, routes[id % routes.size()]);
         }
      });
   for (std::thread& worker : workers)
      worker.join();
   HEAPTHR_LEAK_CHECK_NAMED("before-shutdown");
}
