/* Host functions on a thread of the runtime's, which only CANN 9 has. */
#include "acl/callbacks.h"
#include "include/acl_v9.h"

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void *args) {
  ENTER();
  WITH_STREAM(found, stream);
  REQUIRE(found->callback_thread == 0, ACL_ERROR_RT_STREAM_SUBSCRIBE, "this stream takes aclrtLaunchCallback only");
  found->has_host_functions = true;
  return sim_queue_callback(found, fn, args, 0, true);
}
