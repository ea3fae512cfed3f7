template <class T> struct Box { T value; };

template <template <class> class Holder> void holder(int *a) {
#pragma omp target
    a[0] = Holder<int>{}.value;
}
template void holder<Box>(int *);

template <class T> void typed(int *a) {
#pragma omp target
    a[0] = sizeof(T);
}
void local_type(int *a) {
    struct Local {};
    typed<Local>(a);
}

int global;
template <int *address> void pointer(int *a) {
#pragma omp target
    a[0] = address != nullptr;
}
template void pointer<&global>(int *);

template <class... T> struct Many {};
template <class... T> void packs(int *a) {
#pragma omp target
    a[0] = (sizeof(T) + ...);
#pragma omp target
    { Many<T...> many; }
}
template void packs<int, long>(int *);

template <class T> void dependent(int *a) {
    struct Wrapped { T value; };
#pragma omp target
    a[0] = Wrapped{1}.value;
}
template void dependent<int>(int *);

template <class T> struct Counter { static int count; };
template <class T> int Counter<T>::count;
template <class T> int count() { return Counter<T>::count; }

template <class T> void with_task(T *a) {
#pragma omp task
    a[0] = 0;
}
template <class... T> void with_pack(int *a, T...) {
#pragma omp single
    a[0] = 0;
}
template <class T> void with_local(T *a) {
    auto one = [] { return 1; };
#pragma omp single
    a[0] = one();
}

void device_templates(int *a) {
#pragma omp target
    a[0] = count<int>() + count<long>();
#pragma omp target
    with_task(a);
#pragma omp target
    with_pack(a, 1);
#pragma omp target
    with_local(a);
}
