;; Keeps a direct buffer of 4 KiB from each step, on purpose: a control, and no fault of the JDK.
;; /// script
;; [tool.leakmatrix]
;; operation = "buffer kept on purpose"
;; on-purpose = true
;; applies-to = ["openjdk"]
;; ///
(ns direct-buffers-kept
  (:import java.nio.ByteBuffer))

(defn setup [_context]
  (atom ()))

(defn step [kept]
  (swap! kept conj (ByteBuffer/allocateDirect 4096)))
