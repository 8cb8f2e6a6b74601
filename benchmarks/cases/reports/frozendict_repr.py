# Marco-Sulla/python-frozendict issue 59: repr() of a frozendict
import resource
import frozendict

print("version", frozendict.__version__)
count = 0
while True:
    text = repr(frozendict.frozendict({n: n for n in range(1000)}))
    if count % 10000 == 0:
        print(count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, "kB")
    count += 1
