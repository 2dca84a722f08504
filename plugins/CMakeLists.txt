foreach(name capacity cost crash deadlock desync divergence ghost groupthink invariant latency
             identity leak liveness message_rate ordering ownership poison progress protocol concurrency roster
             server snapshot)
  add_plugin(${name} ${name} plugins)
endforeach()
