;; Keeps a direct buffer of 4 KiB from each step.
(ns buffers-kept
  (:import java.nio.ByteBuffer))

(defn setup [ctx]
  (assert (= "cpu" (get ctx "device")))
  (atom ()))

(defn step [kept]
  (swap! kept conj (ByteBuffer/allocateDirect 4096)))
