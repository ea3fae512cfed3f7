#include "device.cuh"

__global__ void look_up(int n, const node *__restrict__ nodes, int root,
                        const int *__restrict__ keys, int *__restrict__ values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int key = keys[i], value = -1;
  for (int at = root; at >= 0;) {
    // One load fetches the node: its key, value, left and right.
    int4 here = reinterpret_cast<const int4 *>(nodes)[at];
    if (here.x == key) value = here.y;
    at = here.x == key ? -1 : key < here.x ? here.z : here.w;
  }
  values[i] = value;
}

double search(int n) {
  Array<node> nodes(random_tree(n), n);
  Array<int> keys(random_integers(n, 2 * n), n), values(n);
  enter(TRANSFER);
  nodes.upload(), keys.upload(), values.reserve();
  while (next_pass())
    look_up<<<blocks(n, 256), 256>>>(n, nodes.device, n / 2, keys.device, values.device);
  enter(TRANSFER);
  nodes.release(), keys.release(), values.download();
  enter(SET_UP);
  return checksum_integers(values.host, n);
}
