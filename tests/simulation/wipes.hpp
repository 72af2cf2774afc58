#pragma once

#include "cluster.hpp"

// Tools that strike while a leader rides out an outage. Left to chance, the steps that matter
// would almost never meet.
namespace leasehold::simulation {

// Until a leader has deputies. False if none comes to have any.
bool await_deputies(Cluster& cluster);
// The holder, and each of its deputies by this chance. False if it has none.
bool cut_off_insiders(Cluster& cluster, Duration span, int chance);
// The other pods restart or lose their watches meanwhile, and so see only part of it.
void tamper_during_ride(Cluster& cluster, Duration span);
// One pod sees a tool strike, and sleeps while the others recover. It wakes when the same tool has
// struck again, behind the next leader's back.
void strike_twice(Cluster& cluster);

}  // namespace leasehold::simulation
