;; Makes garbage on the Java heap and nothing else.
(defn step [_]
  (reduce + (vals (into {} (for [n (range 10)] [(str n) n])))))
